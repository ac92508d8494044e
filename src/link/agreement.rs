//! Brings the architectures of NVIDIA, or of AMD, to make like images, which then become one.
//!
//! The runtime knows only an image's vendor, and keeps one description of it. Given one container with every
//! architecture's code, the GPU's driver picks the best. Each architecture is first linked by itself. If the
//! images then differ, each is linked again on the terms that are settled here from their reports.

use std::collections::{BTreeMap, BTreeSet};

use super::post_link::protocol::{PendingImage, Report, Terms};
use crate::formats::properties::{Properties, Value, set};
use crate::ir::passes::device_globals::StandIn;
use crate::ir::passes::spec_constants;
use crate::support::diag::Diagnostic;
use crate::support::symbols::briefly;

/// The runtime passes arguments and finds variables by these, so they must be true of every architecture's code.
const BINDING: [&str; 4] =
    [set::OMITTED_ARGUMENTS, set::SPEC_CONSTANTS, set::SPEC_DEFAULTS, set::DEVICE_GLOBALS];

/// Images with the same kernels, each with the position of its report.
pub type Alike<'a> = Vec<(usize, &'a PendingImage)>;

fn has_defaults_built_in(image: &PendingImage) -> bool {
    image.properties.get(set::MISC, "specConstsReplacedWithDefault").is_some()
}

fn kernels(image: &PendingImage) -> BTreeSet<&String> {
    image.entry_points.iter().collect()
}

/// In the order in which they first appear.
pub fn like_images<'a>(reports: impl IntoIterator<Item = &'a [PendingImage]>) -> Vec<Alike<'a>> {
    let (mut groups, mut positions) = (Vec::<Alike>::new(), BTreeMap::new());
    for (at, images) in reports.into_iter().enumerate() {
        for image in images {
            let position =
                positions.entry((kernels(image), has_defaults_built_in(image))).or_insert_with(|| {
                    groups.push(Vec::new());
                    groups.len() - 1
                });
            groups[*position].push((at, image));
        }
    }
    groups
}

/// Each report's images by their kernels.
fn by_kernel(report: &Report) -> BTreeMap<&String, (usize, &PendingImage)> {
    let images = report.images.iter().enumerate().filter(|(_, image)| !has_defaults_built_in(image));
    images
        .flat_map(|(at, image)| image.entry_points.iter().map(move |kernel| (kernel, (at, image))))
        .collect()
}

fn omitted(image: &PendingImage) -> BTreeMap<&String, Vec<bool>> {
    let masks = image.properties.entries(set::OMITTED_ARGUMENTS).iter();
    masks.map(|(kernel, mask)| (kernel, mask.as_bits())).filter(|(_, mask)| mask.contains(&true)).collect()
}

fn are_interchangeable(first: &PendingImage, other: &PendingImage) -> bool {
    let [_, constants, defaults, globals] = BINDING;
    let ids = |image: &PendingImage| {
        BTreeSet::from_iter(image.properties.entries(globals).iter().map(|(id, _)| id.clone()))
    };
    first.entry_points.len() == other.entry_points.len()
        && omitted(first) == omitted(other)
        && ids(first) == ids(other)
        && [constants, defaults]
            .iter()
            .all(|set| first.properties.entries(set) == other.properties.entries(set))
}

fn uses(report: &Report, global: &String) -> bool {
    let has_it = |image: &PendingImage| image.properties.get(set::DEVICE_GLOBALS, global).is_some();
    report.images.iter().any(has_it) && !report.unused_globals.contains(global)
}

/// `None` for an image-scope global, whose first value only the code that has it knows.
fn stand_in(properties: &Properties, id: &str) -> Option<StandIn> {
    let [size, 0] = properties.get(set::DEVICE_GLOBALS, id)?.as_numbers()[..] else { return None };
    let Value::Bits { bytes, .. } =
        properties.get(set::PROGRAM_METADATA, &format!("{id}@global_id_mapping"))?
    else {
        return None;
    };
    Some(StandIn { symbol: String::from_utf8_lossy(bytes).into_owned(), size })
}

/// `None` if the images can be joined as they are.
pub fn settle(reports: &[&Report]) -> Option<Vec<Terms>> {
    let places = Vec::from_iter(reports.iter().map(|report| by_kernel(report)));
    // Two kernels share an image if they do so for every architecture.
    let mut groups: BTreeMap<Vec<Option<usize>>, Vec<&String>> = BTreeMap::new();
    for kernel in BTreeSet::from_iter(places.iter().flat_map(BTreeMap::keys)) {
        let images = places.iter().map(|place| place.get(kernel).map(|(at, _)| *at));
        groups.entry(images.collect()).or_default().push(kernel);
    }

    let (mut agreement, mut is_settled, mut adopted) = (Vec::new(), true, BTreeSet::new());
    for kernels in groups.into_values() {
        let images = places
            .iter()
            .zip(reports)
            .filter_map(|(place, report)| Some((place.get(kernels[0])?.1, *report)));
        let images = Vec::from_iter(images);
        let masks = Vec::from_iter(images.iter().map(|(image, _)| omitted(image)));
        let omitted_by_all = |kernel: &String| {
            let each = masks.iter().map(|masks| masks.get(kernel).cloned().unwrap_or_default());
            each.reduce(|first, other| first.into_iter().zip(other).map(|(a, b)| a && b).collect())
                .unwrap_or_default()
        };
        let mut terms = Terms {
            kernels: kernels.iter().map(|&kernel| (kernel.clone(), omitted_by_all(kernel))).collect(),
            ..Terms::default()
        };
        // What these kernels use is known only once they have an image to themselves.
        let is_whole = images.iter().all(|(image, _)| image.entry_points.len() == kernels.len());
        for (image, report) in if is_whole { &images[..] } else { &[] } {
            for constant in spec_constants::described(&image.properties) {
                if terms.constants.iter().all(|(id, _)| *id != constant.0) {
                    terms.constants.push(constant);
                }
            }
            for (id, _) in image.properties.entries(set::DEVICE_GLOBALS) {
                // One that nothing uses still needs an image, but only one.
                if uses(report, id) || !reports.iter().any(|report| uses(report, id)) && adopted.insert(id) {
                    terms.globals.insert(id.clone(), stand_in(&image.properties, id));
                }
            }
        }
        is_settled &= is_whole && images.iter().all(|(image, _)| are_interchangeable(images[0].0, image));
        agreement.push(terms);
    }
    (!is_settled).then_some(agreement)
}

/// The properties that all of the images have. So the runtime refuses a device only for a requirement
/// that every architecture's code has.
pub fn joint_properties(images: &[&PendingImage]) -> Result<Properties, Diagnostic> {
    let mut joint = images[0].properties.clone();
    for other in images[1..].iter().map(|image| &image.properties) {
        let sizes = |properties: &Properties| {
            let entries = properties.entries(set::PROGRAM_METADATA).iter();
            let required =
                entries.filter_map(|(key, size)| Some((key.strip_suffix("@reqd_work_group_size")?, size)));
            BTreeSet::from_iter(required.map(|(kernel, size)| (kernel.to_owned(), size.as_numbers())))
        };
        if let Some((kernel, _)) = sizes(&joint).symmetric_difference(&sizes(other)).next() {
            let message = format!(
                "kernel '{}' requires another work-group size for each architecture",
                briefly(kernel)
            );
            return Err(Diagnostic::error(message)
                .note("the runtime keeps one size for all; make a kernel for each size"));
        }
        for set in [set::REQUIREMENTS, set::PROGRAM_METADATA] {
            let theirs = BTreeMap::from_iter(other.entries(set).iter().map(|(key, value)| (key, value)));
            if let Some(entries) = joint.0.get_mut(set) {
                entries.retain_mut(|(key, value)| match theirs.get(key) {
                    Some(theirs) if key == "aspects" => {
                        let theirs = theirs.as_numbers();
                        *value =
                            Value::numbers(value.as_numbers().into_iter().filter(|it| theirs.contains(it)));
                        true
                    }
                    theirs => theirs == Some(&&*value),
                });
            }
        }
    }
    Ok(joint)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Kernel `n` is in the image `images[n]`, if it is in any.
    fn report(images: &[Option<usize>]) -> Report {
        let image = |number| PendingImage {
            entry_points: (0..images.len())
                .filter(|&at| images[at] == Some(number))
                .map(|at| at.to_string())
                .collect(),
            ..PendingImage::default()
        };
        let images = (0..images.len()).map(image).filter(|image| !image.entry_points.is_empty());
        Report { images: images.collect(), ..Report::default() }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn once_the_terms_are_kept_each_kernel_is_in_one_joint_image(
            architectures in prop::collection::vec(prop::array::uniform6(prop::option::weighted(0.9, 0..3usize)), 2..4),
        ) {
            let mut reports = Vec::from_iter(architectures.iter().map(|images| report(images)));
            if let Some(agreement) = settle(&Vec::from_iter(&reports)) {
                let agreed = |at: usize| agreement.iter().position(|terms| terms.kernels.contains_key(&at.to_string()));
                let keeping = |images: &[Option<usize>; 6]| Vec::from_iter((0..6).map(|at| images[at].and(agreed(at))));
                reports = architectures.iter().map(|images| report(&keeping(images))).collect();
            }
            prop_assert_eq!(settle(&Vec::from_iter(&reports)), None);
            let joint = like_images(reports.iter().map(|report| &report.images[..]));
            for at in 0..6 {
                let having = joint.iter().filter(|alike| alike[0].1.entry_points.contains(&at.to_string()));
                let count = architectures.iter().filter(|images| images[at].is_some()).count();
                prop_assert_eq!(Vec::from_iter(having.map(Vec::len)), Vec::from_iter((count > 0).then_some(count)));
            }
        }
    }
}

//! An inspection as text. A part with nothing to say is left out.

use std::fmt;

use indicatif::HumanBytes;
use itertools::Itertools;

use super::Inspection;
use super::details::{ImageDetails, Kernel};
use crate::link::checks::consistency::NO_PARAMETER;
use crate::plan::target::Target;
use crate::support::table;

/// The other columns of the widest table that has names, roughly.
const BESIDE_NAME: usize = 60;
const SHORTEST_NAME: usize = 28;

pub struct Text<'a> {
    inspection: &'a Inspection,
    /// The terminal's, in columns.
    width: Option<u16>,
}

impl Inspection {
    pub fn text(&self, width: Option<u16>) -> Text<'_> {
        Text { inspection: self, width }
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Inspection { targets, images, kernels, notes, is_filtered, .. } = self.inspection;
        if images.is_empty() {
            return writeln!(f, "No SYCL device code");
        }
        self.paragraph(f, &format!("Targets: {}", targets.join(", ")))?;
        let is_shown = |(at, _): &(usize, &ImageDetails)| {
            !is_filtered || kernels.iter().any(|kernel| kernel.images.contains(at))
        };
        let shown = images.iter().enumerate().filter(is_shown);
        self.section(
            f,
            &["Image", "Target", "Format", "Size", "Kernels", "In", "Requires"],
            shown.clone().map(|image| self.image_row(image)),
        )?;
        self.by_target(f, "Kernel", kernels.iter(), |_, at| format!("image {at}"))?;
        let header = ["Resources of", "Target", "Registers", "Spills", "Scratch per item", "Local per group"];
        self.section(f, &header, kernels.iter().flat_map(|kernel| self.resource_rows(kernel)))?;
        notes.iter().try_for_each(|note| self.paragraph(f, &format!("\n{note}")))?;

        let position = |kernel: &Kernel, at: usize| {
            images[at].scratch_arguments.get(&kernel.symbol).copied().filter(|&at| at != NO_PARAMETER)
        };
        let with_scratch =
            kernels.iter().filter(|kernel| kernel.images.iter().any(|&at| position(kernel, at).is_some()));
        self.by_target(f, "Scratch argument of", with_scratch, |kernel, at| {
            position(kernel, at).map_or("none".into(), |at| at.to_string())
        })?;
        let header =
            ["Specialization constant", "Image", "Offset", "Size", "Default", "Members (id@offset:size)"];
        self.section(f, &header, shown.flat_map(constant_rows))?;

        let mut shortened = kernels.iter().filter(|kernel| self.name(kernel) != kernel.name);
        if *is_filtered {
            shortened.try_for_each(|kernel| {
                self.paragraph(f, &format!("\n[{}] is {}", kernel.number, kernel.name))
            })?;
        } else if shortened.next().is_some() {
            self.paragraph(f, "\nTo see a whole name, give its number to --kernel.")?;
        }
        self.write_faults(f)
    }
}

impl Text<'_> {
    /// In a terminal, a long one is cut short and gets its number.
    fn name(&self, kernel: &Kernel) -> String {
        match self.width.map(|width| usize::from(width).saturating_sub(BESIDE_NAME).max(SHORTEST_NAME)) {
            Some(room) if kernel.name.chars().count() > room => {
                let number = format!("[{}] ", kernel.number);
                let name = shortened(&kernel.name, room - number.len());
                number + &name
            }
            _ => kernel.name.clone(),
        }
    }

    fn section(
        &self,
        f: &mut fmt::Formatter,
        header: &[&str],
        rows: impl Iterator<Item = Vec<String>>,
    ) -> fmt::Result {
        let mut rows = rows.peekable();
        if rows.peek().is_none() {
            Ok(())
        } else {
            write!(f, "\n{}", table::within(self.width, header, rows))
        }
    }

    fn paragraph(&self, f: &mut fmt::Formatter, text: &str) -> fmt::Result {
        writeln!(f, "{}", textwrap::fill(text, self.width.map_or(usize::MAX, usize::from)))
    }

    /// For each kernel and target, what `describe` says of the images that have it.
    fn by_target<'a>(
        &self,
        f: &mut fmt::Formatter,
        title: &str,
        kernels: impl Iterator<Item = &'a Kernel>,
        describe: impl Fn(&Kernel, usize) -> String,
    ) -> fmt::Result {
        let Inspection { targets, images, .. } = self.inspection;
        let images_for =
            |target: &String| Vec::from_iter(images.iter().positions(|image| image.targets.contains(target)));
        // In a terminal, targets that have the same images share a column.
        let columns =
            targets.iter().chunk_by(|target| (images_for(target), self.width.is_none().then_some(*target)));
        let (places, titles): (Vec<_>, Vec<_>) =
            columns.into_iter().map(|((places, _), targets)| (places, self.list(targets))).unzip();
        let row = |kernel: &Kernel| {
            let entry = |places: &Vec<usize>| {
                let own = kernel
                    .images
                    .iter()
                    .filter(|at| places.contains(at))
                    .map(|&at| describe(kernel, at))
                    .join(", ");
                if own.is_empty() { "MISSING".into() } else { own }
            };
            [self.name(kernel)].into_iter().chain(places.iter().map(entry)).collect()
        };
        self.section(
            f,
            &Vec::from_iter([title].into_iter().chain(titles.iter().map(String::as_str))),
            kernels.map(row),
        )
    }

    fn image_row(&self, (position, image): (usize, &ImageDetails)) -> Vec<String> {
        let requirements =
            image.requirements.iter().map(|(name, items)| format!("{name}={}", items.join(",")));
        vec![
            position.to_string(),
            self.list(&image.targets),
            format!("{}{}", image.format, if image.compressed { ", zstd" } else { "" }),
            HumanBytes(image.size as u64).to_string(),
            image.kernels.len().to_string(),
            image.origin.clone(),
            requirements.collect::<Vec<_>>().join(" "),
        ]
    }

    /// In a terminal, a GPU's architecture stands for it.
    fn list<'a>(&self, targets: impl IntoIterator<Item = &'a String>) -> String {
        let brief =
            |name: &String| Target::from_name(name).and_then(|target| target.arch).unwrap_or(name.clone());
        match self.width {
            Some(_) => targets.into_iter().map(brief).join(", "),
            None => targets.into_iter().join(","),
        }
    }

    fn resource_rows(&self, kernel: &Kernel) -> impl Iterator<Item = Vec<String>> {
        let all = kernel.images.iter().flat_map(|&at| &self.inspection.images[at].resources);
        all.filter(|own| own.kernel == kernel.symbol).map(|own| {
            let scalar = own.scalar_registers.map(|count| format!(" vector, {count} scalar"));
            vec![
                self.name(kernel),
                self.list([&own.target]),
                format!("{}{}", own.registers, scalar.unwrap_or_default()),
                own.spills.map_or("unknown".into(), |spills| spills.to_string()),
                format!("{} B", own.scratch_bytes),
                format!("{} B", own.local_bytes),
            ]
        })
    }

    fn write_faults(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.inspection.faults.is_empty() {
            return Ok(());
        }
        writeln!(f)?;
        for fault in &self.inspection.faults {
            let title = if fault.certain { "Mixed-build fault" } else { "Possible mixed-build fault" };
            self.paragraph(f, &format!("{title}: {}", fault.message))?;
        }
        self.paragraph(f, "The runtime keeps one position for all targets, so a launch can corrupt memory.")?;
        self.paragraph(f, "Compile and link again with sycl-clang++.")
    }
}

/// Leaves out SYCL's own namespaces, then the innermost arguments, and at last the middle.
fn shortened(name: &str, room: usize) -> String {
    let name = ["sycl::_V1::detail::", "sycl::_V1::"]
        .iter()
        .fold(name.to_owned(), |name, space| name.replace(space, ""));
    let to_depth = |deepest: usize| {
        let (mut text, mut depth) = (String::new(), 0usize);
        for sign in name.chars() {
            depth -= usize::from(depth > 0 && ">)".contains(sign));
            text.extend((depth <= deepest).then_some(sign));
            depth += usize::from("<(".contains(sign));
        }
        text
    };
    // Kernels are often named by the argument of a wrapper, so that level stays.
    let text = [usize::MAX, 3, 2]
        .map(to_depth)
        .into_iter()
        .find(|text| text.chars().count() <= room)
        .unwrap_or_else(|| to_depth(1));
    let signs = Vec::from_iter(text.chars());
    if signs.len() <= room {
        return text;
    }
    let start = (room - 3) * 2 / 3;
    signs[..start].iter().chain(&['.'; 3]).chain(&signs[signs.len() - (room - 3 - start)..]).collect()
}

fn constant_rows((position, image): (usize, &ImageDetails)) -> impl Iterator<Item = Vec<String>> {
    image.specialization_constants.iter().map(move |constant| {
        let members =
            constant.members.iter().map(|member| format!("{}@{}:{}", member.id, member.offset, member.size));
        vec![
            constant.name.clone(),
            position.to_string(),
            constant.offset.to_string(),
            constant.size.to_string(),
            console::truncate_str(&constant.default, 35, "...").into_owned(),
            console::truncate_str(&members.collect::<Vec<_>>().join(" "), 60, "...").into_owned(),
        ]
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_outer_names_stay() {
        let name = "sycl::_V1::detail::Wrapper<solve<std::vector<float, std::allocator<float>>>(int)::Step>";
        assert_eq!(shortened(name, 45), "Wrapper<solve<std::vector<>>(int)::Step>");
        assert_eq!(shortened(name, 30), "Wrapper<solve<>()::Step>");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_name_fits(name in "[aé<>(): ]{0,200}", room in 16..80usize) {
            prop_assert!(shortened(&name, room).chars().count() <= room);
        }
    }
}

//! What device code a file holds, as plain data and as text.

mod fault;
mod properties;
mod read;
mod resources;
mod text;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::diag::demangle;
use crate::formats::device_code;
use crate::formats::properties::set;

use fault::Fault;
use properties::Constant;
use resources::Resources;

/// What stock states for a kernel that has group-local memory, and on SPIR no scratch memory.
const NO_POSITION: u32 = u32::MAX;

#[derive(Debug, Serialize)]
pub struct Report {
    pub targets: Vec<String>,
    pub images: Vec<Image>,
    pub kernels: Vec<Kernel>,
    pub faults: Vec<Fault>,
    /// Why some images' resources are not shown.
    pub notes: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct Image {
    /// The file, or the archive's member.
    pub origin: String,
    pub targets: Vec<String>,
    pub format: &'static str,
    /// As stored.
    pub size: usize,
    pub compressed: bool,
    /// Their symbols.
    pub kernels: Vec<String>,
    pub requirements: BTreeMap<String, Vec<String>>,
    pub specialization_constants: Vec<Constant>,
    pub scratch_arguments: BTreeMap<String, u32>,
    pub resources: Vec<Resources>,
    #[serde(skip)]
    pub code: Vec<u8>,
}

#[derive(Debug, Serialize)]
pub struct Kernel {
    pub name: String,
    pub symbol: String,
    /// The positions of its images.
    pub images: Vec<usize>,
    /// The file's targets that lack it.
    pub missing: Vec<String>,
}

impl Report {
    pub fn of(path: &Path, finds_spills: bool) -> Result<Self> {
        let aspects = properties::aspect_names();
        let images = read::read(path)?.into_iter().map(|found| Image::new(found, &aspects));
        let (mut images, mut notes): (Vec<Image>, _) = (images.collect::<Result<_>>()?, BTreeSet::new());
        for image in &mut images {
            match resources::of(image, finds_spills) {
                Ok(resources) => image.resources = resources,
                Err(error) => {
                    _ = notes
                        .insert(format!("Registers are not shown for {}: {error:#}", image.targets.join(",")))
                }
            }
        }
        let mut targets: Vec<String> = Vec::new();
        let mut places: BTreeMap<(String, &str), Vec<usize>> = BTreeMap::new();
        for (position, image) in images.iter().enumerate() {
            targets.extend(
                image.targets.iter().filter(|own| !targets.contains(*own)).cloned().collect::<Vec<_>>(),
            );
            image
                .kernels
                .iter()
                .for_each(|symbol| places.entry((demangle(symbol), symbol)).or_default().push(position));
        }
        let kernel = |((name, symbol), own): ((String, &str), Vec<usize>)| {
            let lacks_it = |target: &&String| own.iter().all(|&at| !images[at].targets.contains(target));
            Kernel {
                name,
                symbol: symbol.into(),
                missing: targets.iter().filter(lacks_it).cloned().collect(),
                images: own,
            }
        };
        let kernels: Vec<Kernel> = places.into_iter().map(kernel).collect();
        let faults = kernels.iter().filter_map(|kernel| Fault::of(kernel, &images)).collect();
        Ok(Self { targets, images, kernels, faults, notes })
    }

    /// Whether every kernel is there for every target, and none is known to be wrong.
    pub fn is_sound(&self) -> bool {
        self.kernels.iter().all(|kernel| kernel.missing.is_empty())
            && !self.faults.iter().any(|fault| fault.certain)
    }
}

impl Image {
    fn new(
        read::Found { origin, targets, image }: read::Found,
        aspects: &HashMap<u32, String>,
    ) -> Result<Self> {
        let code = device_code::decompress(&image.code)
            .with_context(|| format!("cannot read '{origin}'"))?
            .into_owned();
        let scratch = image.properties.entries(set::SCRATCH_ARGUMENT).iter();
        // Exported and virtual functions are entry points too.
        let is_kernel = |symbol: &String| symbol.starts_with("_ZTS") || symbol.contains("__sycl_kernel_");
        Ok(Self {
            origin,
            targets,
            format: device_code::format(&code),
            size: image.code.len(),
            compressed: code != image.code,
            kernels: image.entry_points.into_iter().filter(is_kernel).collect(),
            requirements: properties::requirements(&image.properties, aspects),
            specialization_constants: properties::constants(&image.properties),
            scratch_arguments: scratch
                .filter_map(|(kernel, at)| Some((kernel.clone(), at.as_numbers().pop()?)))
                .collect(),
            resources: Vec::new(),
            code,
        })
    }
}

//! All that is shown of a file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::details::{ImageDetails, Kernel};
use super::fault::Fault;
use super::{properties, read, resources};
use crate::support::symbols::demangle;

#[derive(Debug, Serialize)]
pub struct Inspection {
    pub targets: Vec<String>,
    pub images: Vec<ImageDetails>,
    pub kernels: Vec<Kernel>,
    pub faults: Vec<Fault>,
    /// Why some images' resources are not shown.
    pub notes: BTreeSet<String>,
}

impl Inspection {
    pub fn of(path: &Path, finds_spills: bool) -> Result<Self> {
        let aspects = properties::aspect_names();
        let images = read::read(path)?.into_iter().map(|found| ImageDetails::new(found, &aspects));
        let (mut images, mut notes): (Vec<ImageDetails>, _) =
            (images.collect::<Result<_>>()?, BTreeSet::new());
        for image in &mut images {
            match resources::of(&image.code, &image.kernels, finds_spills) {
                Ok(resources) => image.resources = resources,
                Err(error) => {
                    _ = notes
                        .insert(format!("Registers are not shown for {}: {error:#}", image.targets.join(",")))
                }
            }
        }
        let targets = Vec::from_iter(images.iter().flat_map(|image| image.targets.clone()).unique());
        let mut places: BTreeMap<(String, &str), Vec<usize>> = BTreeMap::new();
        for (position, image) in images.iter().enumerate() {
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

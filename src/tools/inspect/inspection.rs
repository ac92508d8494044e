//! All that is shown of a file.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::Serialize;

use super::details::{ImageDetails, Kernel};
use super::fault::Fault;
use super::{properties, read, resources};
use crate::support::diag::some_of;
use crate::support::symbols::demangle;

#[derive(Debug, Serialize)]
pub struct Inspection {
    pub targets: Vec<String>,
    pub images: Vec<ImageDetails>,
    pub kernels: Vec<Kernel>,
    pub faults: Vec<Fault>,
    /// Why some images' resources are not shown.
    pub notes: BTreeSet<String>,
    #[serde(skip)]
    pub is_filtered: bool,
}

/// Numbers of kernels, and parts of their names or symbols. None at all chooses every kernel.
pub struct Filter(pub Vec<String>);

impl Filter {
    fn takes(&self, kernel: &Kernel) -> bool {
        let matches = |pattern: &String| match pattern.parse::<usize>() {
            Ok(number) => number == kernel.number,
            Err(_) => kernel.name.contains(pattern) || kernel.symbol.contains(pattern),
        };
        self.0.is_empty() || self.0.iter().any(matches)
    }
}

impl Inspection {
    pub fn of(path: &Path, filter: &Filter, finds_spills: bool) -> Result<Self> {
        let aspects = properties::aspect_names();
        let images = read::read(path)?.into_iter().map(|found| ImageDetails::new(found, &aspects));
        let mut images: Vec<ImageDetails> = images.collect::<Result<_>>()?;
        let targets = Vec::from_iter(images.iter().flat_map(|image| image.targets.clone()).unique());
        let mut places: BTreeMap<(String, &str), Vec<usize>> = BTreeMap::new();
        for (position, image) in images.iter().enumerate() {
            image
                .kernels
                .iter()
                .for_each(|symbol| places.entry((demangle(symbol), symbol)).or_default().push(position));
        }
        let kernel = |(((name, symbol), own), number): (((String, &str), Vec<usize>), usize)| {
            let lacks_it = |target: &&String| own.iter().all(|&at| !images[at].targets.contains(target));
            Kernel {
                number,
                name,
                symbol: symbol.into(),
                missing: targets.iter().filter(lacks_it).cloned().collect(),
                images: own,
            }
        };
        let kernels =
            Vec::from_iter(places.into_iter().zip(1..).map(kernel).filter(|kernel| filter.takes(kernel)));
        ensure!(
            !kernels.is_empty() || filter.0.is_empty(),
            "no kernel in '{}' matches {}",
            path.display(),
            some_of(&filter.0)
        );

        let (chosen, mut notes) =
            (HashSet::<_>::from_iter(kernels.iter().map(|kernel| &kernel.symbol)), BTreeSet::new());
        for image in &mut images {
            let wanted =
                Vec::from_iter(image.kernels.iter().filter(|symbol| chosen.contains(symbol)).cloned());
            match resources::of(&image.code, &wanted, finds_spills) {
                Ok(resources) => image.resources = resources,
                Err(error) => {
                    _ = notes
                        .insert(format!("Registers are not shown for {}: {error:#}", image.targets.join(",")))
                }
            }
        }
        let faults = kernels.iter().filter_map(|kernel| Fault::of(kernel, &images)).collect();
        Ok(Self { targets, images, kernels, faults, notes, is_filtered: !filter.0.is_empty() })
    }

    /// Whether every kernel is there for every target, and none is known to be wrong.
    pub fn is_sound(&self) -> bool {
        self.kernels.iter().all(|kernel| kernel.missing.is_empty())
            && !self.faults.iter().any(|fault| fault.certain)
    }
}

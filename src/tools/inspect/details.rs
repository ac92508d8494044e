//! What is shown of an image and of a kernel.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use serde::Serialize;

use super::properties::{self, Constant};
use super::read;
use super::resources::Resources;
use crate::formats::device_code;
use crate::formats::properties::set;
use crate::support::symbols::is_kernel;

#[derive(Debug, Serialize)]
pub struct ImageDetails {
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
    /// Its place among all of the file's, from 1.
    pub number: usize,
    pub name: String,
    pub symbol: String,
    /// The positions of its images.
    pub images: Vec<usize>,
    /// The file's targets that lack it.
    pub missing: Vec<String>,
}

impl ImageDetails {
    pub fn new(
        read::Found { origin, targets, image }: read::Found,
        aspects: &HashMap<u32, String>,
    ) -> Result<Self> {
        let code = device_code::decompress(&image.code)
            .with_context(|| format!("cannot read '{origin}'"))?
            .into_owned();
        let scratch = image.properties.entries(set::SCRATCH_ARGUMENT).iter();

        Ok(Self {
            origin,
            targets,
            format: device_code::format(&code),
            size: image.code.len(),
            compressed: code != image.code,
            // Exported and virtual functions are entry points too.
            kernels: image.entry_points.into_iter().filter(|symbol| is_kernel(symbol)).collect(),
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

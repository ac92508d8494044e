//! Kernels' code for NVIDIA's GPUs, as text.

use std::cell::LazyCell;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::{Inspection, resources};
use crate::formats::device_code;

#[derive(Clone, Copy)]
pub enum Language {
    Ptx,
    Sass,
}

impl Inspection {
    /// With a `target`, only its code.
    pub fn assembly(&self, language: Language, target: Option<&str>) -> Result<String> {
        let mut text = String::new();
        let all_ptx = Vec::from_iter(
            self.images
                .iter()
                .map(|image| LazyCell::new(|| Vec::from_iter(device_code::all_ptx(&image.code)))),
        );
        for kernel in &self.kernels {
            for &at in &kernel.images {
                let image = &self.images[at];
                for (architecture, ptx) in &*all_ptx[at] {
                    let Some(name) = image.targets.iter().find(|name| name.ends_with(architecture)) else {
                        continue;
                    };
                    // An architecture may lack one of its image's kernels.
                    let Some(definition) = device_code::ptx_of_kernel(ptx, &kernel.symbol) else { continue };
                    if target.is_none_or(|wanted| wanted == name || wanted == architecture) {
                        let code = match language {
                            Language::Ptx => definition.to_str_lossy().into_owned() + "\n",
                            Language::Sass => {
                                resources::machine_code(&image.code, &kernel.symbol, architecture)?
                            }
                        };
                        text += &format!("// {}, for {name}\n{code}\n", kernel.name);
                    }
                }
            }
        }
        let (wanted, all) = (target.unwrap_or("NVIDIA's GPUs"), self.targets.join(", "));
        ensure!(
            !text.is_empty(),
            "only a linked file has such code, and there is none for {wanted} (the targets are: {all})"
        );
        Ok(text)
    }
}

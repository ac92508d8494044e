//! The mixed-build fault. The runtime keeps a kernel's scratch position by its name, for all images.
//! Stock states one for SPIR alone, and a GPU's launch then gets what its code does not expect.

use bstr::ByteSlice;
use serde::Serialize;

use super::details::{ImageDetails, Kernel};
use crate::formats::device_code;
use crate::ir::passes::scratch::PLACEHOLDER;
use crate::link::checks::consistency::NO_PARAMETER;

#[derive(Debug, Serialize)]
pub struct Fault {
    pub kernel: String,
    /// False where it depends on code that we cannot follow.
    pub certain: bool,
    pub message: String,
}

impl Fault {
    pub fn of(kernel: &Kernel, images: &[ImageDetails]) -> Option<Self> {
        let Kernel { name, symbol, .. } = kernel;
        let stated =
            kernel.images.iter().map(|&at| (&images[at], images[at].scratch_arguments.get(symbol).copied()));
        let (first, position) =
            stated.clone().find_map(|(image, at)| Some((image.targets.join(","), at?)))?;
        let faults = stated.filter(|&(_, own)| own != Some(position)).filter_map(|(image, own)| {
            let other = image.targets.join(",");
            if (position, own) == (NO_PARAMETER, None) {
                let message = format!(
                    "kernel '{name}' gets no scratch memory on {other}, because it uses none on {first}"
                );
                return uses_scratch(image, symbol).map(|certain| (certain, message));
            }
            let [one, another] = [Some(position), own].map(|at| match at {
                None | Some(NO_PARAMETER) => "none".into(),
                Some(at) => format!("argument {at}"),
            });
            let message = format!(
                "the scratch memory of kernel '{name}' is {one} for {first}, and {another} for {other}"
            );
            Some((true, message))
        });
        let (certain, message) = faults.max_by_key(|(certain, _)| *certain)?;
        Some(Self { kernel: name.clone(), certain, message })
    }
}

/// `None` if the kernel surely does not, and else whether it surely does.
fn uses_scratch(image: &ImageDetails, kernel: &str) -> Option<bool> {
    let Some(ptx) = device_code::ptx(&image.code) else { return Some(false) };
    let body = device_code::ptx_of_kernel(&ptx, kernel).unwrap_or_default();
    let in_body = body.contains_str(PLACEHOLDER);
    (in_body || (ptx.contains_str(PLACEHOLDER) && body.contains_str("call"))).then_some(in_body)
}

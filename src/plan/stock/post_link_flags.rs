//! What stock's command for `sycl-post-link` asks of a post-link.

use std::ffi::OsString;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Command;
use crate::plan::target::Target;
use crate::support::diag::HandOver;
use crate::support::words;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PostLinkFlags {
    pub split: Split,
    /// Specialization constants become SPIR-V's own, and not loads from a buffer.
    pub native_constants: bool,
    /// Each image with constants is followed by one with their defaults built in.
    pub default_value_images: bool,
    /// `SYCL_EXTERNAL` functions are kept and exported, as kernels are.
    pub export_functions: bool,
    /// A function that no object defines is imported from another image at run time.
    pub image_dependencies: bool,
    pub omitted_arguments: bool,
    pub program_metadata: bool,
    pub kernel_names: bool,
    /// The one device that the images are compiled for.
    pub device: Option<String>,
    /// The folder of the libraries that are linked when the program runs.
    pub runtime_libraries: Option<OsString>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Split {
    #[default]
    Off,
    PerSource,
    PerKernel,
}

impl PostLinkFlags {
    pub(super) fn read(command: &Command, target: &Target, device: Option<String>) -> Result<Self> {
        // On the GPUs stock keeps `SYCL_EXTERNAL` functions as images that nothing can import.
        let mut flags = Self { export_functions: target.takes_spirv(), device, ..Self::default() };
        for arg in &command.args {
            if let Some(folder) = words::after(arg, "--device-lib-dir=") {
                flags.runtime_libraries = Some(folder.to_owned());
                continue;
            }
            match arg.to_string_lossy().trim_start_matches('-') {
                "split=auto" | "split=source" => flags.split = Split::PerSource,
                "split=kernel" => flags.split = Split::PerKernel,
                "spec-const=native" => flags.native_constants = true,
                "generate-device-image-default-spec-consts" => flags.default_value_images = true,
                "emit-only-kernels-as-entry-points" => flags.export_functions = false,
                "allow-device-image-dependencies" => flags.image_dependencies = true,
                "emit-param-info" => flags.omitted_arguments = true,
                "emit-program-metadata" => flags.program_metadata = true,
                "emit-kernel-names" => flags.kernel_names = true,
                "spec-const=emulation"
                | "device-globals"
                | "properties"
                | "symbols"
                | "emit-exported-symbols"
                | "emit-imported-symbols"
                | "split-esimd"
                | "lower-esimd"
                | "O0"
                | "O1"
                | "O2"
                | "O3"
                | "Os"
                | "Oz" => {}
                flag if flag.starts_with("lower-esimd-") => {}
                flag => return Err(HandOver(format!("the post-link option '-{flag}'")).into()),
            }
        }
        Ok(flags)
    }
}

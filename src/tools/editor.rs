//! Turns our compile commands into ones that any clangd or clang-tidy understands: the host's view
//! of the source, with the SYCL headers named and no flag that only Intel's clang or we know.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::plan::args::{Argument, Class, Name, response_file};
use crate::support::words;
use crate::toolchain::Toolchain;

/// One that ends in `*` is a prefix.
const FOREIGN_FLAGS: &[&str] = &[
    "-fsycl*", "-fno-sycl*", "-sycl-std=*", "-Xsycl-target-*", "-Xs", "-Xspirv-*", "-Xdevice-post-link*",
    "-Xarch_device", "-Xcuda-*", "-Xoffload-linker*", "--offload*", "--no-offload*", "-foffload-*",
    "-fno-offload-*", "--cuda-*", "--rocm-*", "--hip-device-lib-path=*", "-nogpulib", "-nocudalib",
    "-fgpu-rdc", "-fno-gpu-rdc", "-ftarget-*", "-flink-huge-device-code", "-Wsycl*", "-Wno-sycl*",
    "-fpreview-breaking-changes", "--intel", "-q*", "-fp-model*", "-fp-speculation*", "-fimf-*", "-ipo",
    "-no-ipo", "-ftz", "-no-ftz", "-no-intel-lib*", "-xHost", "-xCORE-*", "-ax*", "-fiopenmp",
    "-fopenmp-targets=*", "-include-pch",
];

/// An entry of `compile_commands.json`.
#[derive(Debug, Deserialize, Serialize)]
pub struct Entry {
    directory: PathBuf,
    file: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Vec<String>>,
    #[serde(flatten)]
    rest: serde_json::Map<String, serde_json::Value>,
}

impl Entry {
    /// Gives whether the command was ours. Another compiler's stays as it is.
    pub fn translate(&mut self, toolchain: &Toolchain) -> Result<bool> {
        let words = self.arguments.clone().or_else(|| shlex::split(self.command.as_ref()?));
        let words = words.with_context(|| format!("'{}' has no readable command", self.file.display()))?;
        // A launcher such as ccache may come first.
        let mut programs = words.iter().take_while(|word| !word.starts_with('-')).enumerate();
        let Some((position, name)) = programs.find_map(|(at, word)| Some((at, self.our_name(word)?))) else {
            return Ok(false);
        };
        let arguments = words[position + 1..].iter().map(|word| match word.strip_prefix('@') {
            Some(file) => words::joined("@", self.directory.join(file)),
            None => word.into(),
        });
        let mut invocation = name.invocation(response_file::expand(arguments)?)?;
        toolchain.add_libraries(&mut invocation)?;

        let mut command = vec![toolchain.tool(name.stock_program()).into_os_string()];
        if invocation.is_sycl() {
            command.extend(sycl_flags(toolchain));
            command.extend(
                invocation
                    .has("-fpreview-breaking-changes")
                    .then(|| "-D__INTEL_PREVIEW_BREAKING_CHANGES".into()),
            );
        }
        command.extend(
            without_pch(&invocation.arguments)
                .filter(|argument| is_common(argument))
                .flat_map(Argument::spelling),
        );
        self.arguments = Some(command.iter().map(|word| word.to_string_lossy().into_owned()).collect());
        self.command = None;
        Ok(true)
    }

    fn our_name(&self, word: &str) -> Option<Name> {
        let program = Path::new(word);
        let real = which::which_in(word, std::env::var_os("PATH"), &self.directory)
            .ok()
            .and_then(|path| path.canonicalize().ok());
        let is_ours = program.file_name()?.to_string_lossy().starts_with("sycl-clang")
            || real.is_some_and(|real| real.ends_with("sycl-offload"));
        Name::of_program(program).filter(|_| is_ours)
    }
}

/// With `-fsycl` itself the tools would take a device's view, or none at all.
fn sycl_flags(toolchain: &Toolchain) -> Vec<OsString> {
    let flags = &[
        "-std=c++17", "-Xclang", "-fsycl-is-host", "-Xclang", "-sycl-std=2020",
        "-D__SYCL_UNNAMED_LAMBDA__=1", "-Wno-unknown-attributes", "-Wno-ignored-attributes",
        "-Wno-unknown-warning-option",
    ];
    let headers =
        ["include/sycl/stl_wrappers", "include"].map(|folder| toolchain.root.join(folder).into_os_string());
    let headers = headers.into_iter().flat_map(|folder| ["-isystem".into(), folder]);
    flags.iter().map(OsString::from).chain(headers).collect()
}

/// Only the compiler that made a precompiled header can read it. CMake also includes the header.
fn without_pch(arguments: &[Argument]) -> impl Iterator<Item = &Argument> {
    let mut names_pch = false;
    arguments.iter().filter(move |argument| {
        let inner = argument.value_for("-Xclang").unwrap_or_default();
        let follows_flag = std::mem::replace(&mut names_pch, inner == "-include-pch");
        !follows_flag && !names_pch && inner != "-emit-pch"
    })
}

fn is_common(argument: &Argument) -> bool {
    argument.class != Class::Ours && !words::listed(FOREIGN_FLAGS, &argument.text())
}

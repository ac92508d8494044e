//! The command for which the stock driver is asked its job list.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::plan::args::{Class, Invocation};
use crate::support::words::{self, joined};

/// The user's command, with every target at once: macros such as `__SYCL_ALL_DEVICES_HAVE_*`
/// depend on the whole list.
pub struct Question {
    pub args: Vec<OsString>,
    /// A source that makes the driver plan a device link whatever the real inputs are.
    stand_in: Option<PathBuf>,
    /// What each placeholder on the linker's line stands for.
    pub linker_inputs: Vec<LinkerInput>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkerInput {
    pub words: Vec<OsString>,
    /// A file named to the driver, as opposed to `-l` or a linker's option.
    pub is_file: bool,
}

pub(super) const PLACEHOLDER: &str = "sycl-offload-input-";

impl Question {
    /// `leading` goes before the user's flags.
    pub fn new(invocation: &Invocation, leading: Vec<OsString>, work: &Path) -> Self {
        let links = invocation.links();
        let stand_in = links.then(|| work.join("device.cpp"));
        let (mut args, mut linker_inputs) = (leading, Vec::new());
        args.extend(stand_in.clone().map(OsString::from));
        for argument in &invocation.arguments {
            let text = argument.text();
            // The driver would start a process to look into each object and library.
            let hidden = match &argument.class {
                Class::Linker(words) if links => LinkerInput { words: words.clone(), is_file: false },
                Class::Object if links && Path::new(&argument.word).exists() => {
                    LinkerInput { words: vec![argument.word.clone()], is_file: true }
                }
                Class::Ours => continue,
                Class::Flag if is_done_by_us(&text, links) => continue,
                _ => {
                    // Stock would give it to the GPUs too, whose code generators refuse it.
                    if text.starts_with("-fcf-protection") {
                        args.push("-Xarch_host".into());
                    }
                    args.extend(argument.spelling());
                    continue;
                }
            };
            args.push(format!("-Wl,{PLACEHOLDER}{}", linker_inputs.len()).into());
            linker_inputs.push(hidden);
        }
        Self { args, stand_in, linker_inputs }
    }

    pub fn stand_in(&self) -> Option<&Path> {
        self.stand_in.as_deref()
    }

    /// Adds portable SPIR-V after the named targets. Options that name no target keep applying
    /// to the named ones alone.
    pub fn add_spir64(&mut self, names: &[String]) {
        let mut args = Vec::new();
        let mut old = std::mem::take(&mut self.args).into_iter();
        while let Some(arg) = old.next() {
            let flag = match arg.to_str().unwrap_or_default() {
                "-Xs" => "-Xsycl-target-backend",
                flag @ ("-Xsycl-target-backend" | "-Xsycl-target-frontend" | "-Xsycl-target-linker") => flag,
                _ if words::starts(&arg, "-fsycl-targets=") => continue,
                _ => {
                    args.push(arg);
                    continue;
                }
            };
            let value = old.next().unwrap_or_default();
            args.extend(names.iter().flat_map(|name| [format!("{flag}={name}").into(), value.clone()]));
        }
        args.push(joined("-fsycl-targets=", names.join(",") + ",spir64"));
        self.args = args;
    }
}

/// Flags whose effect is our own work. Our link is per object anyway, as `-fno-sycl-rdc` asks.
fn is_done_by_us(flag: &str, links: bool) -> bool {
    flag == "-###"
        || flag.starts_with("-ftime-trace")
        || (flag.starts_with('-') && flag.trim_start_matches('-').starts_with("save-temps"))
        || (links && words::listed(&["-fsycl-dump-device-code=*", "-save-offload-code=*"], flag))
        || (links && matches!(flag, "-fsycl-link" | "-fno-sycl-rdc" | "-fno-gpu-rdc"))
}

//! One job of the stock driver's list.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::plan::cc1::Cc1;
use crate::plan::target::Target;
use crate::plan::vendor::Vendor;
use crate::support::diag::HandOver;
use crate::support::words;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    pub program: PathBuf,
    pub args: Vec<OsString>,
}

/// The kinds of job that work on a source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    DeviceCompile(Target),
    HostCompile,
    /// The assembler, `-fsycl-host-compiler`, or the tool that gives the latter its footer.
    HostTool,
    Bundle,
    Unbundle,
}

impl Command {
    /// Reads what clang logs under `CC_PRINT_OPTIONS`.
    pub fn parse_log(log: &[u8]) -> Vec<Self> {
        let entries = log.split_str("[Logging clang options]\n").filter_map(|entry| {
            let mut words = words::split(entry).into_iter().skip_while(|word| word == "(in-process)");
            Some(Self { program: words.next()?.into(), args: words.collect() })
        });
        entries.collect()
    }

    pub fn tool(&self) -> &str {
        self.program.file_name().and_then(OsStr::to_str).unwrap_or_default()
    }

    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    pub fn value_of(&self, flag: &str) -> Option<&OsStr> {
        words::value_of(&self.args, flag)
    }

    pub fn joined_value(&self, prefix: &str) -> Option<&OsStr> {
        words::joined_value(&self.args, prefix)
    }

    pub fn cc1(&self) -> Option<Cc1> {
        Cc1::from_words(&self.args)
    }

    /// Replaces the arguments of a front-end command, and leaves any other alone.
    pub fn edit_cc1(&mut self, edit: impl FnOnce(Cc1) -> Cc1) {
        if let Some(cc1) = self.cc1() {
            self.args = edit(cc1).words();
        }
    }

    /// Changes a separate value, in the front end's command or in the assembler's.
    pub fn set_value(&mut self, flag: &str, value: &OsStr) {
        for at in 1..self.args.len() {
            if self.args[at - 1] == flag {
                self.args[at] = value.into();
            }
        }
    }

    pub fn words(&self) -> Vec<OsString> {
        [self.program.clone().into()].into_iter().chain(self.args.iter().cloned()).collect()
    }

    /// The one that `-fsycl-host-compiler` names, known by the integration header that it includes.
    pub fn is_another_host_compiler(&self) -> bool {
        let mut pairs = self.args.windows(2);
        self.cc1().is_none()
            && pairs.any(|pair| pair[0] == "-include" && pair[1].to_string_lossy().contains("-header-"))
    }

    /// `None` for a job that belongs to a link, or that we do not know.
    pub fn kind(&self) -> Result<Option<Kind>> {
        if let Some(cc1) = self.cc1() {
            return Ok(Some(if cc1.is_device() {
                Kind::DeviceCompile(target_of(&cc1)?)
            } else {
                Kind::HostCompile
            }));
        }
        Ok(Some(match self.tool() {
            "clang-offload-bundler" if self.has("-unbundle") => Kind::Unbundle,
            "clang-offload-bundler" => Kind::Bundle,
            tool if tool == "append-file" || self.has("-cc1as") || self.is_another_host_compiler() => {
                Kind::HostTool
            }
            _ => return Ok(None),
        }))
    }

    /// For a job that is left once the link's have been taken out.
    pub fn source_kind(&self) -> Result<Kind> {
        self.kind()?.ok_or_else(|| self.unknown())
    }

    pub fn unknown(&self) -> anyhow::Error {
        HandOver(format!("a job that runs '{}'", self.tool())).into()
    }
}

fn target_of(cc1: &Cc1) -> Result<Target> {
    let text = |value: Option<&OsStr>| value.map(|value| value.to_string_lossy().into_owned());
    let mut target = Target::new(&text(cc1.value("-triple")).unwrap_or_default(), None);
    let vendor = target.vendor().ok_or_else(|| HandOver(format!("the target '{target}'")))?;
    let processor = match vendor.traits().gpu_macro {
        Some(start) => text(cc1.values("-D").rev().find_map(|name| words::after(name, start)))
            .map(|name| name.trim_end_matches('_').to_lowercase()),
        None => text(cc1.value("-target-cpu")),
    };
    // Only the output's name, `<source>-<arch>-<random>`, has features such as `gfx90a:xnack+`.
    let with_features = |processor: &str| {
        let name = Path::new(cc1.value("-o")?).file_name()?.to_str()?.rsplit_once('-')?.0;
        Some(name[name.rfind(&format!("-{processor}:"))? + 1..].to_owned())
    };
    target.arch = processor.map(|processor| with_features(&processor).unwrap_or(processor));
    Ok(target)
}

/// Before 2025.3, DPC++ silently plans the first architecture again for each further one of a vendor.
pub fn check_architectures(names: &[String], commands: &[Command]) -> Result<()> {
    let compiles = commands.iter().filter_map(Command::cc1).filter(Cc1::is_device);
    let planned: BTreeSet<Target> = compiles.filter_map(|cc1| target_of(&cc1).ok()).collect();
    for vendor in Vendor::ALL.into_iter().filter(|vendor| vendor.traits().gpu_macro.is_none()) {
        let named = names.iter().filter_map(|name| Target::from_name(name));
        let asked: BTreeSet<Target> =
            named.filter(|target| target.vendor() == Some(vendor) && target.arch.is_some()).collect();
        let given = planned.iter().filter(|target| target.vendor() == Some(vendor)).count();
        ensure!(
            given == 0 || given >= asked.len(),
            "this DPC++ cannot build {} together; name one of them, or run 'sycl-offload setup --pinned'",
            asked.iter().map(Target::to_string).collect::<Vec<_>>().join(" and ")
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_architecture_that_stock_drops_is_an_error() {
        let check = |processors: [&str; 2]| {
            let compile = |processor| {
                format!(
                    "[Logging clang options]\n clang -cc1 -triple nvptx64-nvidia-cuda -fsycl-is-device -target-cpu {processor} a.cpp\n"
                )
            };
            let names = ["nvidia_gpu_sm_70", "nvidia_gpu_sm_90"].map(String::from);
            check_architectures(&names, &Command::parse_log(processors.map(compile).concat().as_bytes()))
        };
        check(["sm_70", "sm_90"]).unwrap();
        let error = check(["sm_70", "sm_70"]).unwrap_err().to_string();
        assert!(error.contains("nvidia_gpu_sm_70 and nvidia_gpu_sm_90"), "{error}");
    }

    #[test]
    fn a_log_gives_each_compile_its_target() {
        let log = br#"[Logging clang options]
 (in-process)
 "/my tools/clang" "-cc1" "-triple" "amdgcn-amd-amdhsa" "-fsycl-is-device" "-target-cpu" "gfx90a" "-o" "/t/a-gfx90a:xnack--1f.bc" "a\$.cpp"
[Logging clang options]
 "clang" "-cc1" "-triple" "spir64_gen-unknown-unknown" "-fsycl-is-device" "-D__SYCL_TARGET_INTEL_GPU_ACM_G10__" "a.cpp"
"#;
        let commands = Command::parse_log(log);
        assert_eq!(commands[0].program, Path::new("/my tools/clang"));
        assert_eq!(commands[0].cc1().unwrap().source_path(), Path::new("a$.cpp"));
        let targets = commands.iter().map(|command| target_of(&command.cc1().unwrap()).unwrap().to_string());
        assert!(targets.eq(["amd_gpu_gfx90a:xnack-", "intel_gpu_acm_g10"]));
    }
}

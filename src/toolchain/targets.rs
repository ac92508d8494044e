//! Turns the targets that people ask for into those that the stock driver takes.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::{Toolchain, toolkit_flags};
use crate::plan::args::{Argument, Invocation};
use crate::plan::target::{ALL, NATIVE, Target};
use crate::plan::vendor::{Machine, Toolkit, Vendor};
use crate::support::diag::Diagnostic;
use crate::support::words::{self, joined};

const LIST: &str = "-fsycl-targets=";

/// One of the GPUs whose architecture the stock driver also takes as an option of their triple's.
fn gpu(name: &str) -> Option<(Target, &'static Toolkit)> {
    let target = Target::from_name(name).filter(|target| target.arch.is_some())?;
    let toolkit = target.vendor()?.traits().toolkit.as_ref()?;
    Some((target, toolkit))
}

fn architecture_option(target: &Target) -> [OsString; 2] {
    let architecture = target.arch.as_deref().unwrap_or_default();
    [joined("-Xsycl-target-backend=", &target.triple), joined("--offload-arch=", architecture)]
}

fn asks_for_native(argument: &Argument) -> bool {
    let is_for_back_end = words::starts(&argument.word, "-Xsycl-target-backend");
    argument.value.as_ref().filter(|_| is_for_back_end).unwrap_or(&argument.word) == "--offload-arch=native"
}

impl Toolchain {
    /// Leaves the command with no set of targets, and with no GPU's name that the stock driver lacks.
    pub fn spell_out_targets(&self, invocation: &mut Invocation) -> Result<()> {
        let written = invocation.target_names().unwrap_or_default();
        let mut names = written.clone();
        if invocation.arguments.iter().any(asks_for_native) {
            invocation.arguments.retain(|argument| !asks_for_native(argument));
            names.retain(|name| {
                Vendor::ALL
                    .iter()
                    .all(|vendor| vendor.traits().toolkit.is_none() || vendor.traits().gpu_triple != name)
            });
            names.push(NATIVE.into());
        }
        let names = self.expand_targets(&names, invocation)?;

        let (mut list, mut options) = (Vec::new(), Vec::new());
        for name in &names {
            let Some(target) = self.nameless(name)? else {
                list.push(name.clone());
                continue;
            };
            let siblings = names.iter().filter(|other| Vendor::of(other) == target.vendor()).count();
            for argument in
                invocation.arguments.iter_mut().filter(|argument| words::starts(&argument.word, "-X"))
            {
                let Some(flag) = argument.text().strip_suffix(&format!("={name}")).map(str::to_owned) else {
                    continue;
                };
                ensure!(
                    siblings == 1,
                    "this toolchain cannot give '{flag}' to {name} alone; write '{flag}={}'",
                    target.triple
                );
                argument.word = format!("{flag}={}", target.triple).into();
            }
            options.extend(architecture_option(&target));
            list.push(target.triple);
        }
        if list != written {
            invocation.arguments.retain(|argument| !words::starts(&argument.word, LIST));
            options.insert(0, joined(LIST, list.iter().unique().join(",")));
            invocation.arguments.splice(..0, Invocation::parse(options)?.arguments);
        }
        Ok(())
    }

    /// Replaces `native` and the likes of `nvidia_gpu_all`. The command may choose a toolkit.
    pub fn expand_targets(&self, names: &[String], invocation: &Invocation) -> Result<Vec<String>> {
        let mut expanded = Vec::new();
        for name in names {
            match gpu(name) {
                Some((target, toolkit)) if target.arch.as_deref() == Some(ALL) => {
                    expanded.extend(self.common_targets(&target.triple, toolkit, invocation)?);
                }
                _ if name == NATIVE => expanded.extend(self.native_targets()?),
                _ => expanded.push(name.clone()),
            }
        }
        Ok(if expanded == names { expanded } else { expanded.into_iter().unique().collect() })
    }

    /// Whether a name means anything in a list of targets.
    pub fn knows_target(&self, name: &str) -> Result<bool> {
        let is_set =
            name == NATIVE || gpu(name).is_some_and(|(target, _)| target.arch.as_deref() == Some(ALL));
        Ok(is_set || self.stock_knows(name)? || self.nameless(name)?.is_some())
    }

    fn stock_knows(&self, name: &str) -> Result<bool> {
        Ok(self.release.gpu_names.contains(&name)
            || !self.errors_for(vec![joined(LIST, name)])?.contains("SYCL target is invalid"))
    }

    /// The GPU, if the stock driver builds for it but has no name for it.
    fn nameless(&self, name: &str) -> Result<Option<Target>> {
        let Some((target, _)) = gpu(name) else { return Ok(None) };
        if self.stock_knows(name)? {
            return Ok(None);
        }
        let errors = self
            .errors_for([vec![joined(LIST, &target.triple)], architecture_option(&target).into()].concat())?;
        Ok((!errors.contains("gpu architecture") && !errors.contains("invalid target ID")).then_some(target))
    }

    fn common_targets(
        &self,
        triple: &str,
        toolkit: &Toolkit,
        invocation: &Invocation,
    ) -> Result<Vec<String>> {
        let common = (toolkit.common_architectures)(invocation, self.home.toolkit(toolkit).as_deref());
        let target = |architecture: &&str| Target::new(triple, Some(architecture));
        let mut words = vec![joined(LIST, triple)];
        words.extend(common.iter().map(target).flat_map(|target| architecture_option(&target)));
        let chooses_toolkit =
            |argument: &&Argument| words::listed(&["--cuda-path*", "--rocm-*", "--hip-*"], &argument.text());
        words.extend(invocation.arguments.iter().filter(chooses_toolkit).flat_map(Argument::spelling));
        let errors =
            self.errors_for([toolkit_flags(&self.home, &Invocation::parse(words.clone())?), words].concat())?;

        let is_refused = |architecture: &&str| {
            errors.split(|c: char| !c.is_alphanumeric() && c != '_').contains(architecture)
        };
        // Then there is no toolkit at all, and the build itself will say so.
        let keeps_all = common.iter().all(is_refused);
        Ok(common
            .iter()
            .filter(|name| keeps_all || !is_refused(name))
            .map(|name| target(name).to_string())
            .collect())
    }

    fn native_targets(&self) -> Result<Vec<String>> {
        let devices = self.devices()?;
        let (mut targets, mut error) =
            (Vec::new(), Diagnostic::error(format!("the target '{NATIVE}' finds no GPU in this machine")));
        for traits in Vendor::ALL.map(Vendor::traits) {
            let runtime = &traits.runtime;
            let gpus = Vec::from_iter(
                devices
                    .iter()
                    .map(|device| device.described())
                    .filter(|&device| (runtime.is_own_gpu)(device)),
            );
            let own = (runtime.native_targets)(&gpus);
            if own.is_empty() && (runtime.has_driver)(self) {
                error.notes.extend((runtime.obstacles)(self, false));
                // Another vendor's GPU must not stand in for one that we could not look for.
                if !(runtime.adapters)(traits.machines[0]).iter().any(|adapter| self.has_adapter(adapter)) {
                    error.message = format!("the target '{NATIVE}' cannot look for {}'s GPUs", traits.title);
                    return Err(error.into());
                }
            }
            targets.extend(own);
        }
        if targets.is_empty() {
            return Err(error
                .note("name the GPUs to build for, such as nvidia_gpu_sm_80, or use spir64 for the CPU")
                .into());
        }
        Ok(targets.into_iter().unique().collect())
    }

    /// The stock driver's errors about a compile with these flags.
    fn errors_for(&self, flags: Vec<OsString>) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let fixed = ["-fsycl", "-fdriver-only", "-c", "-xc++", "/dev/null"].map(OsString::from);
        let question =
            duct::cmd(self.tool("clang++"), flags.into_iter().chain(fixed)).env("TMPDIR", folder.path());
        let said = question.stdin_null().stderr_to_stdout().unchecked().read()?;
        Ok(said.lines().filter(|line| line.contains("error: ")).join("\n"))
    }
}

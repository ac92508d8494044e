//! Asks NVIDIA's tools about a fatbin.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::{Resources, Spills};
use crate::toolchain::{Home, Part};

const TARGET_PREFIX: &str = "nvidia_gpu_";

pub fn read(fatbin: &[u8], kernels: &[String], finds_spills: bool) -> Result<Vec<Resources>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("image.fatbin"), fatbin)?;
    let mut found =
        parse_usage(&run("cuobjdump", &["--dump-resource-usage", "image.fatbin"], folder.path())?);
    found.retain(|resources| kernels.contains(&resources.kernel));
    if finds_spills && found.iter().any(|resources| resources.spills.is_none()) {
        run("cuobjdump", &["--extract-ptx", "all", "image.fatbin"], folder.path())?;
        for ptx in
            fs::read_dir(folder.path())?.flatten().filter_map(|entry| entry.file_name().into_string().ok())
        {
            add_spills(&mut found, &ptx, folder.path());
        }
    }
    Ok(found)
}

/// Machine code does not record its spills, so this assembles the PTX again. That tells about the
/// image only where it comes to the same registers and stack.
fn add_spills(found: &mut [Resources], ptx: &str, folder: &Path) {
    let Some((_, architecture)) = ptx.strip_suffix(".ptx").and_then(|stem| stem.rsplit_once('.')) else {
        return;
    };
    let is_unknown = |own: &Resources| {
        own.spills.is_none() && own.target.strip_prefix(TARGET_PREFIX) == Some(architecture)
    };
    // The build may have limited the registers.
    let counts: BTreeSet<u64> = found.iter().filter(|own| is_unknown(own)).map(|own| own.registers).collect();
    for limit in [None].into_iter().chain(counts.into_iter().map(Some)) {
        let wanted =
            found.iter().filter(|own| is_unknown(own) && limit.is_none_or(|limit| own.registers == limit));
        let mut args: Vec<String> = wanted.map(|own| format!("--entry={}", own.kernel)).collect();
        if args.is_empty() {
            continue;
        }
        args.extend(limit.map(|limit| format!("--maxrregcount={limit}")));
        args.extend(
            ["--verbose", "--gpu-name", architecture, "--output-file", "again.cubin", ptx].map(String::from),
        );
        for again in parse_report(&run("ptxas", &args, folder).unwrap_or_default()) {
            let is_same = |own: &Resources| {
                (&own.kernel, own.registers, own.scratch_bytes)
                    == (&again.kernel, again.registers, again.scratch_bytes)
            };
            found
                .iter_mut()
                .filter(|own| is_unknown(own) && is_same(own))
                .for_each(|own| own.spills = again.spills);
        }
    }
}

/// A kernel's SASS for one architecture.
pub fn machine_code(fatbin: &[u8], kernel: &str, architecture: &str) -> Result<String> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("image.fatbin"), fatbin)?;
    let args = ["--dump-sass", "--function", kernel, "--gpu-architecture", architecture, "image.fatbin"];
    let command =
        duct::cmd(find("cuobjdump")?, args).env("NVDISASM_PATH", find("nvdisasm")?.with_file_name(""));
    let listing =
        command.dir(folder.path()).stdin_null().stderr_null().read().context("cuobjdump cannot read it")?;
    // Each instruction's bytes follow it in a comment, and take a second line.
    let lines = listing
        .lines()
        .skip_while(|line| !line.contains("Function :"))
        .take_while(|line| line.trim() != "..........");
    let lines = lines
        .map(|line| line.split("/* 0x").next().unwrap_or_default().trim())
        .filter(|line| !line.is_empty());
    let mut lines = Vec::from_iter(lines.map(|line| line.split_whitespace().join(" ") + "\n"));
    // These only pad it.
    while lines.pop_if(|line| line.ends_with(" NOP;\n")).is_some() {}
    Ok(lines.concat())
}

fn find(tool: &str) -> Result<PathBuf> {
    let home = Home::locate()?;
    let parts =
        [Part::Cuda, Part::CudaLibraries, Part::Cuda13].into_iter().filter_map(|part| home.part(part));
    let ours = parts.map(|root| root.join("bin").join(tool)).find(|program| program.exists());
    ours.or_else(|| which::which(tool).ok())
        .with_context(|| format!("there is no {tool}; run 'sycl-offload setup --with cuda'"))
}

fn run(tool: &str, args: &[impl AsRef<str>], folder: &Path) -> Result<String> {
    let command =
        duct::cmd(find(tool)?, args.iter().map(AsRef::as_ref)).dir(folder).stdin_null().stderr_to_stdout();
    command.read().ok().with_context(|| format!("{tool} cannot read it"))
}

/// What `cuobjdump` prints: `arch = sm_80`, then `Function NAME:` and `REG:8 STACK:0 ...` for each.
fn parse_usage(listing: &str) -> Vec<Resources> {
    let (mut found, mut architecture) = (Vec::new(), "");
    let lines: Vec<&str> = listing.lines().map(str::trim).collect();
    for pair in lines.windows(2) {
        architecture = pair[0].strip_prefix("arch = ").unwrap_or(architecture);
        let number =
            |key: &str| pair[1].split(' ').find_map(|field| field.strip_prefix(key)?.parse::<u64>().ok());
        let kernel = pair[0].strip_prefix("Function ").and_then(|name| name.strip_suffix(':'));
        let Some((kernel, registers)) = kernel.zip(number("REG:")) else { continue };
        // With recursion the stack's size is `UNKNOWN`.
        let stack = number("STACK:");
        found.push(Resources {
            kernel: kernel.into(),
            target: format!("{TARGET_PREFIX}{architecture}"),
            registers,
            scalar_registers: None,
            spills: (stack == Some(0)).then_some(Spills::Bytes { stored_bytes: 0, loaded_bytes: 0 }),
            scratch_bytes: stack.unwrap_or(0),
            local_bytes: number("SHARED:").unwrap_or(0),
        });
    }
    found
}

/// What `ptxas --verbose` prints. The functions that a kernel calls follow it, and count towards it.
fn parse_report(report: &str) -> Vec<Resources> {
    let kernel = |section: &str| {
        let (kernel, rest) = section.split_once('\'')?;
        let numbers = |unit: &'static str| {
            let before = rest.match_indices(unit).map(|(at, _)| &rest[..at]);
            before.filter_map(|before| before.rsplit(' ').next()?.parse::<u64>().ok())
        };
        let total = |unit| numbers(unit).fold(0, u64::saturating_add);
        Some(Resources {
            kernel: kernel.into(),
            registers: numbers(" registers").next()?,
            spills: Some(Spills::Bytes {
                stored_bytes: total(" bytes spill stores"),
                loaded_bytes: total(" bytes spill loads"),
            }),
            scratch_bytes: numbers(" bytes cumulative stack size")
                .chain(numbers(" bytes stack frame"))
                .next()?,
            ..Resources::default()
        })
    };
    report.split("Compiling entry function '").skip(1).filter_map(kernel).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn both_tools_numbers_are_read(kernel in "_Z[A-Za-z0-9_]{1,9}", [registers, stack, shared, stored, loaded] in any::<[u16; 5]>()) {
            let listing = format!("arch = sm_90a\n Common:\n  GLOBAL:0\n Function {kernel}:\n  REG:{registers} STACK:{stack} SHARED:{shared} LOCAL:0\n");
            let report = format!(
                "ptxas info : Compiling entry function '{kernel}' for 'sm_90a'\n  \
                 {stack} bytes stack frame, {stored} bytes spill stores, {loaded} bytes spill loads\n\
                 ptxas info : Used {registers} registers, used 0 barriers\n"
            );
            let (usage, again) = (parse_usage(&listing).remove(0), parse_report(&report).remove(0));
            prop_assert_eq!((&*usage.target, usage.local_bytes), ("nvidia_gpu_sm_90a", shared.into()));
            prop_assert_eq!(again.spills, Some(Spills::Bytes { stored_bytes: stored.into(), loaded_bytes: loaded.into() }));
            for own in [usage, again] {
                prop_assert_eq!((&own.kernel, own.registers, own.scratch_bytes), (&kernel, registers.into(), stack.into()));
            }
        }
    }
}

//! Puts our headers ahead of the toolchain's. `docs/corrections.md` gives the reasons.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::plan::args::Invocation;
use crate::plan::cc1::Cc1;
use crate::plan::graph::Arg;
use crate::plan::stock::Command;
use crate::plan::tuning;
use crate::plan::vendor::{Tuning, Vendor};

/// `headers` is the folder of ours.
pub fn apply(command: &mut Command, headers: &Path, invocation: &Invocation) {
    if command.is_another_host_compiler() {
        command.args.splice(..0, ["-isystem".into(), headers.join("host").into()]);
    }
    command.edit_cc1(|cc1| {
        if !cc1.values("-internal-isystem").any(|it| Path::new(it).ends_with("stl_wrappers")) {
            cc1
        } else if cc1.is_device() {
            for_device(cc1, headers, invocation)
        } else {
            cc1.with(ahead_of_sycl(headers.join("host")))
        }
    });
}

/// The first flag puts a folder ahead of a user's own `-isystem` for SYCL's headers. The second makes it a
/// standard folder.
fn ahead_of_sycl(folder: PathBuf) -> [Arg; 4] {
    [Arg::text("-isystem"), Arg::text(&folder), Arg::text("-internal-isystem"), Arg::text(folder)]
}

fn for_device(cc1: Cc1, headers: &Path, invocation: &Invocation) -> Cc1 {
    let Some(vendor) = cc1.value("-triple").and_then(|triple| Vendor::of(triple.to_str()?)) else {
        return cc1;
    };
    let mut flags = vec![Arg::text("-internal-isystem"), Arg::text(headers.join("standard"))];
    let architecture = cc1.value("-target-cpu").and_then(OsStr::to_str);
    let own = architecture.and_then(vendor.traits().own_headers);
    let tuned = tuning::chosen(invocation, vendor).contains(&Tuning::Headers).then_some("tuning");
    for folder in ["all"].into_iter().chain(own).chain(tuned) {
        flags.extend(ahead_of_sycl(headers.join(folder)));
    }
    if own.is_some() && (cc1.has("-fno-sycl-early-optimizations") || cc1.has("-disable-llvm-passes")) {
        flags.extend(["-D", "__SYCL_OFFLOAD_NO_OPTIMISER"].map(Arg::text));
    }
    tuning::with_flags(cc1.with(flags), invocation)
}

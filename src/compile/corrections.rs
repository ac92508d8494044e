//! Puts our headers ahead of the toolchain's in device compiles. `docs/corrections.md` gives the reasons.

use std::ffi::OsStr;
use std::path::Path;

use crate::plan::args::Invocation;
use crate::plan::cc1::Cc1;
use crate::plan::graph::Arg;
use crate::plan::tuning;
use crate::plan::vendor::{Tuning, Vendor};

/// `headers` is the folder of ours, if the release takes them.
pub fn apply(cc1: Cc1, headers: Option<&Path>, invocation: &Invocation) -> Cc1 {
    let vendor = cc1.value("-triple").and_then(|triple| Vendor::of(triple.to_str()?));
    let (Some(vendor), Some(headers)) = (vendor, headers) else { return cc1 };
    if !cc1.is_device() || !cc1.values("-internal-isystem").any(|it| Path::new(it).ends_with("stl_wrappers"))
    {
        return cc1;
    }
    let mut flags = vec![Arg::text("-internal-isystem"), Arg::text(headers.join("standard"))];
    let architecture = cc1.value("-target-cpu").and_then(OsStr::to_str);
    let own = architecture.and_then(vendor.traits().own_headers);
    let tuned = tuning::chosen(invocation, vendor).contains(&Tuning::Headers).then_some("tuning");
    for folder in ["all"].into_iter().chain(own).chain(tuned).map(|folder| Arg::text(headers.join(folder))) {
        // The first flag puts it ahead of a user's own `-isystem` for SYCL's headers. The second makes it a
        // standard folder.
        flags.extend([Arg::text("-isystem"), folder.clone(), Arg::text("-internal-isystem"), folder]);
    }
    if own.is_some() && (cc1.has("-fno-sycl-early-optimizations") || cc1.has("-disable-llvm-passes")) {
        flags.extend(["-D", "__SYCL_OFFLOAD_NO_OPTIMISER"].map(Arg::text));
    }
    tuning::with_flags(cc1.with(flags), invocation)
}

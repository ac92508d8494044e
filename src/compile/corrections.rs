//! Puts our headers ahead of the toolchain's in device compiles. `docs/corrections.md` gives the reasons.

use std::path::Path;

use crate::frontend::Frontend;
use crate::graph::Arg;
use crate::vendor::{Vendor, nvidia};

/// `headers` is the folder of ours, if the release takes them.
pub fn apply(frontend: Frontend, headers: Option<&Path>) -> Frontend {
    let vendor = frontend.value("-triple").and_then(|triple| Vendor::of(triple.to_str()?));
    let Some(vendor) = vendor.filter(|_| frontend.is_device()) else { return frontend };
    let has_wrappers = frontend.values("-internal-isystem").any(|it| Path::new(it).ends_with("stl_wrappers"));
    let Some(headers) = headers.filter(|_| has_wrappers) else { return frontend };

    let mut flags = vec![Arg::text("-internal-isystem"), Arg::text(headers.join("standard"))];
    let generation = frontend.value("-target-cpu").and_then(|name| nvidia::generation(name.to_str()?));
    if vendor == Vendor::Nvidia && generation.is_some_and(|generation| generation < 70) {
        // The first flag puts it ahead of a user's own `-isystem` for SYCL's headers. The second makes it a standard folder.
        let old = Arg::text(headers.join("before-sm_70"));
        flags.extend([Arg::text("-isystem"), old.clone(), Arg::text("-internal-isystem"), old]);
        if frontend.has("-fno-sycl-early-optimizations") || frontend.has("-disable-llvm-passes") {
            flags.extend(["-D", "__SYCL_OFFLOAD_NO_OPTIMISER"].map(Arg::text));
        }
    }
    frontend.with(flags)
}

//! The kernels that a target is known not to run.

use std::sync::LazyLock;

use serde::Deserialize;

use super::index::Index;
use crate::diag::{Diagnostic, Warning, briefly};
use crate::passes::requirements::Features;
use crate::target::Target;
use crate::vendor::{Vendor, nvidia};

/// From this architecture on, the toolchain's library has an instruction for everything.
const COMPLETE_NVIDIA: u32 = 80;

/// Intel's devices.
#[derive(Deserialize)]
struct Family {
    devices: Vec<String>,
    /// The aspects that it is known to lack. A kernel that needs any other is built.
    lacks: Vec<String>,
    sub_group_sizes: Vec<u64>,
}

static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../toolchains/devices.json")).expect("the table is valid")
});

/// One of the features that a device or a target provably lacks, as a message names it.
pub fn lacked_by(name: &str, features: &Features) -> Option<String> {
    let family = FAMILIES.iter().find(|family| family.devices.iter().any(|device| device == name));
    let of_vendor = || {
        let target = Target::from_name(name)?;
        (target.vendor()?.traits().sub_group_sizes)(target.arch.as_deref()?)
    };
    let sizes = family.map(|family| &family.sub_group_sizes[..]).or_else(of_vendor)?;
    if let Some(size) = features.sub_group_size.filter(|size| !sizes.contains(size)) {
        return Some(format!("sub-groups of {size}"));
    }
    family?
        .lacks
        .iter()
        .find(|aspect| features.aspects.contains(*aspect))
        .map(|aspect| format!("the aspect {aspect}"))
}

/// The toolchain's library traps where an old NVIDIA GPU has no instruction.
pub fn trapping_kernels(index: &Index, target: &Target) -> Vec<Diagnostic> {
    let generation = target.arch.as_deref().and_then(nvidia::generation);
    let is_old = target.vendor() == Some(Vendor::Nvidia) && generation.is_some_and(|it| it < COMPLETE_NVIDIA);
    let kernels = index.ids().filter(|&id| is_old && index[id].only_traps && index.owner(id) == id);
    let explain = |id| {
        let (kernel, object) = (briefly(&index[id].name), index.object_name(id));
        Diagnostic::warning(
            Warning::TrappingKernel,
            format!("kernel '{kernel}' in '{object}' can only trap on {target}"),
        )
        .note("it may use an atomic or a barrier that this architecture lacks; compile it for a newer one")
    };
    kernels.map(explain).collect()
}

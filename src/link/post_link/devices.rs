//! The kernels that a target is known not to run.

use std::sync::LazyLock;

use serde::Deserialize;

use super::index::Index;
use crate::ir::passes::requirements::Features;
use crate::plan::target::Target;
use crate::plan::vendor::Vendor;
use crate::support::diag::Diagnostic;
use crate::support::symbols::briefly;
use crate::support::warnings::Warning;

/// Intel's devices.
#[derive(Deserialize)]
struct Family {
    devices: Vec<String>,
    /// The aspects that it is known to lack. A kernel that needs any other is built.
    lacks: Vec<String>,
    sub_group_sizes: Vec<u64>,
}

static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../toolchains/devices.json")).expect("the table is valid")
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

pub fn trapping_kernels(index: &Index, target: &Target, vendor: Vendor) -> Vec<Diagnostic> {
    let may_trap = target.arch.as_deref().is_some_and(vendor.traits().may_trap);
    let kernels = index.ids().filter(|&id| may_trap && index[id].only_traps && index.owner(id) == id);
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

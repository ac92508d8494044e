//! Removes whatever a module's entry points do not reach.

use std::collections::HashSet;

use super::{device_globals, scratch};
use crate::ir::llvm::{Linkage, Module};

/// Lists whose rows start with the function that they are about.
const PER_FUNCTION_LISTS: [&str; 2] = ["spirv.ExecutionMode", "nvvm.annotations"];
/// Lists to which linking adds the same row once for each object.
const PER_MODULE_LISTS: [&str; 4] = ["llvm.ident", "opencl.spir.version", "spirv.Source", "nvvmir.version"];

/// Erases `llvm.used` and its kind, which would keep everything that they list alive. Their
/// constants are left to LLVM, since code may share them.
pub fn drop_used_lists(module: &Module) {
    module
        .variables()
        .filter(|variable| variable.linkage() == Linkage::APPENDING)
        .for_each(|list| list.erase());
}

/// Keeps `roots` and what they reach. Everything else that stays becomes internal, except the
/// variables that the runtime or another image finds by name.
pub fn retain(module: &mut Module, roots: &HashSet<&str>) {
    let mut visible = Vec::new();
    for global in module.globals().filter(|global| !global.is_declaration()) {
        let (name, linkage) = (global.name(), global.linkage());
        let is_root = roots.contains(&*name);
        let is_visible =
            global.is_variable() && (name == scratch::PLACEHOLDER || device_globals::info(global).is_some());
        global.set_linkage(match linkage {
            Linkage::LINK_ONCE_ODR | Linkage::AVAILABLE_EXTERNALLY if is_root => Linkage::WEAK_ODR,
            Linkage::INTERNAL | Linkage::PRIVATE | Linkage::LINK_ONCE if is_root => Linkage::WEAK,
            _ if is_root || linkage.is_local() => linkage,
            // An unused one goes, as an internal one would. Internal linkage would also reset its visibility
            // for good.
            _ if is_visible => Linkage::LINK_ONCE_ODR,
            _ => Linkage::INTERNAL,
        });
        visible.extend(is_visible.then_some((name, linkage)));
    }
    module.run_passes("globaldce,strip-dead-debug-info");
    for (name, linkage) in visible {
        if let Some(variable) = module.variable(&name) {
            variable.set_linkage(linkage);
        }
    }

    // A row about a function that has gone would crash llvm-spirv.
    for list in PER_FUNCTION_LISTS.into_iter().chain(PER_MODULE_LISTS) {
        let (mut rows, mut seen) = (module.rows(list), HashSet::new());
        rows.retain(|row| row.slots().first().is_none_or(Option::is_some) && seen.insert(*row));
        module.set_rows(list, &rows);
    }
}

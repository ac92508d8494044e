//! Changes to one LLVM module, a file each. `link/post_link/pipeline.rs` gives their order.

pub mod arguments;
pub mod cleanup;
pub mod device_globals;
pub mod intrinsics;
pub mod joint_matrix;
pub mod kernel_names;
pub mod printf;
pub mod private_memory;
pub mod properties;
pub mod ranges;
pub mod reductions;
pub mod requirements;
pub mod scratch;
pub mod spec_constants;
pub mod tuning;
pub mod virtual_functions;
pub mod vtables;

use std::collections::HashSet;

use super::llvm::Value;

/// An attribute of each kernel and `SYCL_EXTERNAL` function.
pub const SOURCE_PATH: &str = "sycl-module-id";
/// Starts the name of each variable through which a hierarchical kernel's work-items share a value.
/// Clang orders their copies by address, so no two compiles of such a kernel need agree.
pub const WORK_GROUP_COPY: &str = "WGCopy";

/// Every global from which one of `seeds` can be reached, and the seeds themselves.
fn reaching<'c>(seeds: impl IntoIterator<Item = Value<'c>>) -> HashSet<Value<'c>> {
    let mut pending: Vec<Value> = seeds.into_iter().collect();
    let mut seen: HashSet<Value> = pending.iter().copied().collect();
    while let Some(value) = pending.pop() {
        let users = value.users().into_iter().map(|user| user.parent().unwrap_or(user));
        pending.extend(users.filter(|&user| seen.insert(user)));
    }
    seen.retain(|value| value.is_global());
    seen
}

/// A function's own name: `f` for both `f` and `_Z1fi`. `None` for one in a namespace or class.
pub fn identifier(symbol: &str) -> Option<&str> {
    let Some(mangled) = symbol.strip_prefix("_Z") else { return Some(symbol) };
    let digits = mangled.find(|c: char| !c.is_ascii_digit())?;
    mangled[digits..].get(..mangled[..digits].parse().ok()?)
}

/// Whether a name is reserved for the implementation, as builtins' names are.
pub fn is_reserved(symbol: &str) -> bool {
    symbol.starts_with("llvm.") || identifier(symbol).is_some_and(|name| name.starts_with("__"))
}

/// Whether a mangled name is in a namespace of SYCL, of the standard library or of oneAPI.
pub fn is_librarys(symbol: &str) -> bool {
    let Some(name) = symbol.strip_prefix("_ZTS").or(symbol.strip_prefix("_Z")) else { return false };
    let name = name.trim_start_matches(['Z', 'N', 'K', 'V', 'R', 'O']);
    ["4sycl", "St", "Sa", "6oneapi", "9__gnu_cxx"].iter().any(|start| name.starts_with(start))
}

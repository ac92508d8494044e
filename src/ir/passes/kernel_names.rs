//! The runtime finds a kernel by its name alone, so two different kernels must never have the same.
//!
//! A name that is private to its source gets that source's unique prefix. Under any other name that a user
//! chose, the kernel records which function object it runs, for the link to compare.

use std::collections::BTreeMap;

use crate::ir::llvm::{Module, Opcode, Value};
use crate::support::symbols::{TYPE_NAME, WITH_PREFIX, demangled};

/// The attribute that identifies a kernel's function object.
pub const FUNCTION_OBJECT: &str = "sycl-offload-function-object";
/// Its value for a type that no other source can have.
pub const PRIVATE_OBJECT: &str = "private";

/// Whether the name has a part with internal linkage, which another source may have too.
pub fn is_private(name: &str) -> bool {
    if !name.starts_with(TYPE_NAME) || name.starts_with(WITH_PREFIX) {
        return false;
    }
    let readable = demangled(name);
    // The mark of a static function or variable is the one `L` that a demangler does not show.
    let is_mark = |at: usize| match &readable {
        _ if !name[at + 1..].starts_with(char::is_numeric) => false,
        Some(_) => demangled(&[&name[..at], &name[at + 1..]].concat()) == readable,
        None => name[..at].ends_with('Z'),
    };
    // A lambda outside any function or inline variable has no linkage either.
    let is_loose_lambda = name.split_once("Ul").is_some_and(|(before, _)| {
        !before.trim_end_matches(['N', 'K']).ends_with(['E', 'M'])
            && readable.as_ref().is_some_and(|text| text.contains("{lambda"))
    });
    name.contains("_GLOBAL__N_") || is_loose_lambda || name.match_indices('L').any(|(at, _)| is_mark(at))
}

/// The name under which a source with this unique prefix has a kernel.
pub fn unique(name: &str, prefix: &str) -> String {
    match is_private(name) {
        true => format!("{TYPE_NAME}U{}{prefix}{}", prefix.len(), &name[TYPE_NAME.len()..]),
        false => name.into(),
    }
}

/// Whether two function objects could be given this name. They cannot if it is declared in a function,
/// whose own name is then a part of it.
pub fn is_anyones(name: &str) -> bool {
    let in_function =
        |text: String| ["{lambda", ")::", "const::", "main::"].iter().any(|it| text.contains(it));
    name.starts_with(TYPE_NAME) && !is_private(name) && !demangled(name).is_some_and(in_function)
}

/// For each kernel whose name is anyone's. Only unoptimised code is sure to call the function object.
pub fn function_objects(module: &Module) -> BTreeMap<String, String> {
    let function_object = |kernel: Value| {
        let calls = kernel.instructions().filter(|instruction| instruction.opcode() == Some(Opcode::CALL));
        let callees =
            calls.filter_map(|call| call.operands().next_back()).filter(|callee| callee.is_function());
        match callees
            .filter(|callee| ["clE", "clI", "clB"].iter().any(|it| callee.name().contains(it)))
            .last()
        {
            Some(body) if !body.linkage().is_local() => {
                blake3::hash(body.name().as_bytes()).to_hex()[..16].into()
            }
            _ => PRIVATE_OBJECT.to_owned(),
        }
    };
    let kernels = module.functions().filter(|function| function.is_kernel() && is_anyones(&function.name()));
    kernels.map(|kernel| (kernel.name(), function_object(kernel))).collect()
}

/// Without a prefix the names stay as they are.
pub fn apply(module: &Module, prefix: Option<&str>, function_objects: &BTreeMap<String, String>) {
    for kernel in module.functions().filter(|function| function.is_kernel()) {
        let name = kernel.name();
        if let Some(object) = function_objects.get(&name) {
            kernel.set_attribute(FUNCTION_OBJECT, object);
        }
        if let Some(prefix) = prefix
            && is_private(&name)
        {
            kernel.set_name(&unique(&name, prefix));
            // This takes it out of the comdat of its old name.
            kernel.set_linkage(kernel.linkage());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_with_internal_linkage_is_private() {
        for (name, expected) in [
            ("_ZTSZL6helpervEUlvE_", true),
            ("_ZTSZN1nL6helperEvE4Step", true),
            ("_ZTSN12_GLOBAL__N_12AnE", true),
            ("_ZTSZNKUlvE_clEvEUlvE_", true),
            ("_ZTS1WIXadL_ZL5tableEEE", true),
            ("_ZTSZ6helpervEUlvE_", false),
            ("_ZTSZZ4mainENKUlvE_clEvEUlvE_", false),
            ("_ZTS6L2Norm", false),
            ("_ZTS5Ultra", false),
            ("_ZTS1WIL4Kind8EE", false),
            ("_Z17__sycl_kernel_runPi", false),
        ] {
            assert_eq!(is_private(name), expected, "{name}");
        }
    }

    #[test]
    fn a_prefix_is_added_once_and_hidden_from_messages() {
        let (name, prefix) = ("_ZTSZL6helperPiS_EUlvE_", "uid0123456789abcdef");
        let renamed = unique(name, prefix);
        assert!(renamed.starts_with(WITH_PREFIX) && demangled(&renamed).is_some(), "{renamed}");
        assert_eq!(unique(&renamed, prefix), renamed);
        assert_eq!(crate::support::symbols::demangle(&renamed), crate::support::symbols::demangle(name));
    }
}

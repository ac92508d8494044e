//! Virtual functions on portable SPIR-V. Each is defined in one image, which the runtime links to
//! every image that uses its set, so that all kernels agree about its address.

use std::collections::{BTreeSet, HashSet};

use crate::formats::properties::{Properties, Value, set};
use crate::ir::llvm::{Linkage, Module};

/// On a virtual function: the name of its set.
pub const SET: &str = "indirectly-callable";
/// On a kernel: the sets that it calls or constructs.
const USES: &str = "calls-indirectly";

/// Turns the virtual functions that are not this image's own into declarations.
pub fn keep_only(module: &mut Module, own: &HashSet<&str>) {
    let foreign = module.functions().filter(|function| {
        !function.is_declaration() && function.attribute(SET).is_some() && !own.contains(&*function.name())
    });
    let foreign = Vec::from_iter(foreign);
    for function in &foreign {
        function.set_linkage(Linkage::AVAILABLE_EXTERNALLY);
    }
    if !foreign.is_empty() {
        module.run_passes("elim-avail-extern");
    }
}

/// The runtime reads these as C strings. Without the NUL it finds a set only if a zero happens to
/// follow in memory.
fn terminated(text: String) -> Value {
    Value::bytes(text + "\0")
}

pub fn describe(module: &Module, properties: &mut Properties) {
    let (mut defined, mut used) = (None, BTreeSet::new());
    for function in module.functions() {
        used.extend(function.attribute(USES).iter().flat_map(|sets| sets.split(',')).map(str::to_owned));
        // A kernel that only makes a direct call to a virtual function needs its set too.
        match function.attribute(SET) {
            Some(name) if function.is_declaration() => _ = used.insert(name),
            name => defined = defined.or(name),
        }
    }
    if let Some(name) = defined {
        used.remove(&name);
        properties.add(set::VIRTUAL_FUNCTIONS, "virtual-functions-set", terminated(name));
    }
    if !used.is_empty() {
        let list = Vec::from_iter(used).join(",");
        properties.add(set::VIRTUAL_FUNCTIONS, "uses-virtual-functions-set", terminated(list));
    }
}

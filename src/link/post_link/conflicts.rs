//! Finds names with two definitions that cannot both be meant.

use std::collections::{BTreeSet, HashMap};

use super::index::{Id, Index};
use super::summary::Kind;
use crate::ir::binding::Binding;
use crate::ir::passes::kernel_names::{self, PRIVATE_OBJECT};
use crate::support::diag::Diagnostic;
use crate::support::symbols::briefly;
use crate::support::warnings::Warning;

/// Call it before adding providers.
pub fn find(index: &Index) -> Vec<Diagnostic> {
    let copies = index.ids().filter(|&id| index.owner(id) != id);
    let mut found = Vec::from_iter(copies.filter_map(|id| between(index, index.owner(id), id)));

    let mut private_globals = HashMap::new();
    for id in index.ids().filter(|&id| index[id].binding == Binding::Local) {
        if let Kind::Variable(Some(info)) = &index[id].kind
            && let Some(first) = private_globals.insert(&info.id, id)
        {
            let (first, second, name) =
                (index.object_name(first), index.object_name(id), briefly(&index[id].name));
            found.push(
                Diagnostic::error(format!(
                    "'{first}' and '{second}' would share their static device global '{name}'"
                ))
                .note(
                    "they were compiled from the same text and path; give one of them a -D flag of its own",
                ),
            );
        }
    }
    found
}

fn between(index: &Index, owner: Id, other: Id) -> Option<Diagnostic> {
    let describe = || (briefly(&index[other].name), index.object_name(owner), index.object_name(other));
    if index[other].binding == Binding::Strong {
        let (name, first, second) = describe();
        let message = format!("duplicate device symbol '{name}', defined in '{first}' and in '{second}'");
        return Some(Diagnostic::error(message).note("keep one definition, or make it inline or static"));
    }
    let code = |id: Id| BTreeSet::from_iter(index.reach([id]).ids.iter().map(|&id| index[id].fingerprint));
    if index[other].kind != Kind::Kernel || code(owner) == code(other) {
        return None;
    }

    // Only a compile by stock leaves a private name without its source's prefix.
    let is_private = kernel_names::is_private(&index[other].name);
    let have_one_level = index[owner].optimisation == index[other].optimisation;
    let are_two_objects = match [owner, other].map(|id| index[id].function_object.as_deref()) {
        [Some(first), Some(second)] => first != second || first == PRIVATE_OBJECT,
        objects => (is_private || objects.contains(&Some(PRIVATE_OBJECT))) && have_one_level,
    };
    let (name, first, second) = describe();
    let message = format!("'{first}' and '{second}' have different kernels named '{name}'");
    if are_two_objects {
        let cure =
            if is_private { "compile both again with sycl-clang++" } else { "give each kernel its own name" };
        return Some(Diagnostic::warning(Warning::DuplicateKernel, message).note(cure));
    }
    (have_one_level || is_private).then(|| {
        Diagnostic::warning(Warning::KernelNameClash, message + "; the first is used for both")
            .note("if they differ only by compiler flags, this is harmless; otherwise give each its own name")
    })
}

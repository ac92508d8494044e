//! Reports what a kernel needs and nothing supplies, before a back end can trip over it.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::groups;
use super::index::{Id, Index, Membership, Reach};
use super::process::PostLink;
use super::summary::{Kind, definitions};
use crate::ir::binding::Binding;
use crate::ir::passes::{identifier, is_reserved, scratch, spec_constants, vtables};
use crate::plan::target::Target;
use crate::support::diag::Diagnostic;
use crate::support::symbols::briefly;
use crate::support::warnings::Warning;

/// Starts the name of a function that our headers call where an old GPU has no instruction.
const NEEDS: &str = "__sycl_offload_needs_";

/// Everything that the entry points reach, and of that the first mention of each undefined name.
pub fn reached_and_undefined(link: &PostLink, index: &Index) -> (Reach, Vec<Id>) {
    let (reach, mut seen) = (index.reach(groups::entry_points(index, &link.request)), HashSet::new());
    let undefined = reach
        .ids
        .iter()
        .filter(|&&id| index[id].binding == Binding::Undefined && seen.insert(&index[id].name));
    let undefined = undefined.copied().collect();
    (reach, undefined)
}

fn is_supplied_later(link: &PostLink, symbol: &str) -> bool {
    (link.vendor.traits().runtime.driver_defines)(symbol, identifier(symbol))
        || symbol.starts_with("llvm.")
        || symbol == scratch::PLACEHOLDER
        || spec_constants::is_read(symbol)
}

/// Decides which are imported. Gives an error for each of the rest.
pub fn settle_undefined_symbols(link: &mut PostLink, index: &Index) -> Result<Vec<Diagnostic>> {
    let (reach, mut undefined) = reached_and_undefined(link, index);
    undefined.retain(|&id| !is_supplied_later(link, &index[id].name));
    if reach.ids.iter().all(|&id| index[id].calls_through.is_empty()) {
        undefined.retain(|&id| !index[id].is_only_for_calls);
    }
    let request = &link.request;
    if request.links_at_run_time() {
        let exported: HashSet<&String> =
            request.shared_libraries.iter().flat_map(|library| &library.exports).collect();
        let functions =
            undefined.iter().map(|&id| &index[id]).filter(|symbol| !matches!(symbol.kind, Kind::Variable(_)));
        let names = functions.map(|symbol| &symbol.name);
        link.imports = names
            .filter(|name| request.options.image_dependencies || exported.contains(name))
            .cloned()
            .collect();
        // What a shared library imports may come from the program that loads it.
        undefined.retain(|&id| {
            let name = &index[id].name;
            !(link.imports.contains(name) && (request.builds_shared_library || exported.contains(name)))
        });
    }
    for library in request.back_end_libraries.iter().map(Path::new) {
        if !undefined.is_empty() {
            let defined: HashSet<String> =
                definitions(&library.to_string_lossy(), library)?.into_iter().collect();
            undefined.retain(|&id| !defined.contains(&index[id].name));
        }
    }
    Ok(undefined.into_iter().map(|id| explain(link, index, &reach.chain(id))).collect())
}

/// `chain` leads from an entry point to the undefined symbol.
fn explain(link: &PostLink, index: &Index, chain: &[Id]) -> Diagnostic {
    let (request, symbol) = (&link.request, &index[chain[chain.len() - 1]]);
    let user = chain.iter().rfind(|&&id| index.membership(id) == Membership::Taken).unwrap_or(&chain[0]);
    let (name, target, object) = (briefly(&symbol.name), &request.target, index.object_name(*user));
    let is_variable = matches!(symbol.kind, Kind::Variable(_));
    let library = request.shared_libraries.iter().find(|library| library.defines.contains(&symbol.name));

    if let Some((architecture, feature)) =
        symbol.name.strip_prefix(NEEDS).and_then(|it| it.split_once("_for_"))
    {
        let (kernel, feature) = (briefly(&index[chain[0]].name), feature.replace('_', " "));
        return Diagnostic::error(format!(
            "kernel '{kernel}' in '{object}' uses {feature}, which {target} lacks"
        ))
        .note(format!(
            "compile and link with -fsycl-targets={}, or a newer architecture",
            Target::new(&target.triple, Some(architecture))
        ));
    }
    let hint = match library {
            Some(library) if is_variable => format!(
                "'{}' defines it, but a device variable cannot cross a shared library; link that object directly, or declare the variable inline",
                library.name
            ),
            Some(library) if request.links_at_run_time() => format!(
                "'{}' defines it; link that library with -fsycl-allow-device-image-dependencies",
                library.name
            ),
            Some(library) => format!(
                "'{}' defines it, but {target} cannot call into a shared library; link that object directly",
                library.name
            ),
            None if vtables::is_vtable(&symbol.name) => {
                "construct the class in a kernel of the file that defines its first virtual function, or define its virtual functions inline".into()
            }
            None if is_reserved(&symbol.name) => {
                format!("the device libraries for {target} lack this builtin")
            }
            None => format!("define it as SYCL_EXTERNAL, in a file compiled with -fsycl for {target}"),
        };
    let steps: Vec<String> = chain.iter().map(|&id| format!("'{}'", briefly(&index[id].name))).collect();
    let start = if matches!(index[chain[0]].kind, Kind::Kernel) { "kernel" } else { "function" };
    let mut diagnostic =
        Diagnostic::error(format!("undefined device symbol '{name}' for {target}, used in '{object}'"));
    // A just-in-time compiler may be given the function later, by `sycl::link` or a plugin.
    diagnostic.warning = (request.links_at_run_time() && !is_variable).then_some(Warning::UndefinedSymbol);
    diagnostic.note(format!("reached from {start} {}", steps.join(" -> "))).note(hint)
}

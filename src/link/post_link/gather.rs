//! Builds a unit's module from just the definitions that it reaches.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context as _, Result};

use super::groups::Unit;
use super::index::Index;
use super::pipeline;
use super::process::PostLink;
use super::summary::{Kind, Summary, unreadable};
use crate::ir::binding::Binding;
use crate::ir::llvm::{Context, Linkage, Module};
use crate::ir::passes::device_globals;

pub fn gather<'c>(link: &PostLink, context: &'c Context, index: &Index, unit: &Unit) -> Result<Module<'c>> {
    let mut needed = unit.needed(index);
    // The first entry point's object is the base, so that its local names stay as they are.
    let home = unit.contents[0].object;
    let mut module =
        load(link, context, &index.objects()[home], &needed.remove(&home).unwrap_or_default(), false)?;
    module.run_passes("globaldce");
    for (object, names) in needed {
        let (summary, base) = (&index.objects()[object], &index.objects()[home].name);
        let linked = module.link(load(link, context, summary, &names, true)?);
        linked.with_context(|| format!("cannot link the device code of '{}' to '{base}'", summary.name))?;
    }
    pipeline::with_bodies(&module, link.vendor);
    // A shared front end leaves them in another order, which must not show in the image.
    if !link.request.target.takes_spirv() {
        module = module.sorted()?;
    }
    pipeline::after_gathering(&mut module, link.vendor);
    Ok(module)
}

/// Linkage steers LLVM's linker: it always takes a weak or strong definition, takes a
/// link-once one only if it is used, and lets the former replace the latter.
fn load<'c>(
    link: &PostLink,
    context: &'c Context,
    summary: &Summary,
    needed: &BTreeSet<&str>,
    lazily: bool,
) -> Result<Module<'c>> {
    let bytes = fs::read(&summary.path)?;
    let module = if lazily { context.parse_lazily(&bytes) } else { context.parse(&bytes) };
    let mut module = module.map_err(|error| unreadable(&summary.name, &error))?;
    pipeline::after_loading(&mut module, link.vendor);
    for symbol in &summary.symbols {
        if let (Kind::Variable(Some(info)), Some(variable)) = (&symbol.kind, module.variable(&symbol.name)) {
            device_globals::mark(&module, variable, info);
            if symbol.binding == Binding::Local {
                variable.set_name(symbol.name_in_image());
                variable.set_linkage(Linkage::WEAK_ODR);
            }
        }
    }
    for global in module.globals().filter(|global| !global.is_declaration()) {
        global.set_linkage(match (Binding::of(global), needed.contains(&*global.name())) {
            (Binding::Local, true) if global.is_kernel() => Linkage::WEAK_ODR,
            (Binding::Local, _) => global.linkage(),
            (_, false) => Linkage::LINK_ONCE_ODR,
            (Binding::Strong, true) => Linkage::EXTERNAL,
            (Binding::Weak, true) => Linkage::WEAK,
            (_, true) => Linkage::WEAK_ODR,
        });
    }
    Ok(module)
}

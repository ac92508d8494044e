//! Cuts a unit's module into images, and finishes each.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;

use super::groups::{Group, Unit};
use super::index::Index;
use super::process::PostLink;
use super::protocol::PendingImage;
use super::summary::Kind;
use super::written::{image_path, write_image};
use super::{comparison, gather, memo, pipeline, stock_tool};
use crate::cache::{Cache, Key};
use crate::ir::llvm::{Context, Module};
use crate::ir::passes::device_globals;
use crate::ir::passes::spec_constants::{self, Mode};
use crate::plan::stock::PostLinkFlags;

pub fn images_of(link: &PostLink, index: &Index, unit: &Unit) -> Result<Vec<PendingImage>> {
    let home = unit.contents[0].object;
    // The libraries' images are added later.
    let runtime_libraries = link.request.options.runtime_libraries.as_ref().map(|_| Default::default());
    let options = PostLinkFlags { runtime_libraries, ..link.request.options.clone() };
    let describe = |key: &mut Key, cache: &Cache| {
        let needed = unit.needed(index);
        let others = needed.keys().copied().filter(|&object| object != home);
        for object in [home].into_iter().chain(others) {
            let summary = &index.objects()[object];
            key.add(format!("'{}'", summary.name), cache.digest(&summary.path)?);
            key.add_value(format!("what it takes from '{}'", summary.name), &needed.get(&object));
        }
        key.add_value("the grouping of its kernels", &unit.groups);
        let variables = unit
            .contents
            .iter()
            .map(|&id| &index[id].kind)
            .filter(|kind| matches!(kind, Kind::Variable(Some(_))));
        key.add_value("its device globals", &Vec::from_iter(variables));
        key.add_value("the link's flags", &(&options, &link.request.tunings));
        if link.request.checks_against_stock {
            key.add_tool(Path::new(link.request.stock_post_link.first()?), &cache.config.pinned);
        }
        key.add_value("the list of imports", &BTreeSet::from_iter(&link.imports));
        // A unit for stock's tool is not kept, so that `-v` shows the hand-over every time.
        unit.groups.iter().all(|group| !group.needs_stock).then_some(())
    };
    let files =
        |images: &Vec<PendingImage>| images.iter().map(|image| image_path(link, &image.name)).collect();
    memo::remembered(link, &format!("post-link of '{}'", index.objects()[home].name), describe, files, || {
        // A context remembers what it has seen, which would leak into the next unit's bytes.
        let (context, mut images) = (Context::default(), Vec::new());
        split(link, gather::gather(link, &context, index, unit)?, &unit.groups, &mut images)?;
        Ok(images)
    })
}

fn roots(groups: &[Group]) -> HashSet<&str> {
    groups
        .iter()
        .flat_map(|group| group.entry_points.iter().chain(&group.also_keeps))
        .map(String::as_str)
        .collect()
}

/// Halves the groups at each step. A copy of the whole module for each would be quadratic.
fn split(
    link: &PostLink,
    mut module: Module,
    groups: &[Group],
    images: &mut Vec<PendingImage>,
) -> Result<()> {
    pipeline::after_splitting(&mut module, &link.request, &roots(groups), groups.len() == 1);
    if let [group] = groups {
        return finish(link, module, group, images);
    }
    let (first, second) = groups.split_at(groups.len() / 2);
    split(link, module.clone(), first, images)?;
    split(link, module, second, images)
}

fn finish(link: &PostLink, module: Module, group: &Group, images: &mut Vec<PendingImage>) -> Result<()> {
    let options = &link.request.options;
    if group.needs_stock {
        device_globals::finish(&module, false);
        stock_tool::announce(link, "ESIMD or invoke_simd code");
        images.extend(stock_tool::for_module(link, &module)?);
        return Ok(());
    }
    pipeline::keep_terms(&module, &group.terms);
    let unlowered = link.request.checks_against_stock.then(|| module.clone());
    let has_constants = spec_constants::has_any(&module) || !group.terms.constants.is_empty();
    let defaults = (options.default_value_images && has_constants).then(|| module.clone());
    let mode = if options.native_constants { Mode::Native } else { Mode::Emulated };
    let mut ours = vec![write(link, module, group, mode)?];
    if let Some(module) = defaults {
        ours.push(write(link, module, group, Mode::Defaults)?);
    }
    if let Some(module) = unlowered {
        device_globals::finish(&module, !link.request.target.takes_spirv());
        ours = comparison::ours_or_stocks(link, &module, ours)?;
    }
    images.extend(ours);
    Ok(())
}

fn write(link: &PostLink, mut module: Module, group: &Group, mode: Mode) -> Result<PendingImage> {
    let mut properties =
        pipeline::lower_constants(&mut module, mode, &group.terms, &roots(std::slice::from_ref(group)))?;
    pipeline::add_stand_ins(&module, &group.terms);
    pipeline::describe(&module, &link.request, &group.entry_points, &link.imports, &mut properties);
    pipeline::tune(&mut module, &link.request.tunings);
    debug_assert!(module.verify().is_ok(), "{:?}", module.verify());
    write_image(link, &link.request.libllvm.bitcode(&module)?, group.entry_points.clone(), properties)
}

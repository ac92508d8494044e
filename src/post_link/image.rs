//! Cuts a unit's module into images, and finishes each.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::groups::Group;
use super::protocol::Image;
use super::{PostLink, pipeline, stock_tool};
use crate::formats::properties::Properties;
use crate::llvm::Module;
use crate::passes::device_globals;
use crate::passes::spec_constants::{self, Mode};

fn roots(groups: &[Group]) -> HashSet<&str> {
    groups
        .iter()
        .flat_map(|group| group.entry_points.iter().chain(&group.also_keeps))
        .map(String::as_str)
        .collect()
}

/// Halves the groups at each step. A copy of the whole module for each would be quadratic.
pub fn split(link: &PostLink, mut module: Module, groups: &[Group], images: &mut Vec<Image>) -> Result<()> {
    pipeline::after_splitting(&mut module, &link.request, &roots(groups), groups.len() == 1);
    if let [group] = groups {
        return finish(link, module, group, images);
    }
    let (first, second) = groups.split_at(groups.len() / 2);
    split(link, module.clone(), first, images)?;
    split(link, module, second, images)
}

fn finish(link: &PostLink, module: Module, group: &Group, images: &mut Vec<Image>) -> Result<()> {
    let options = &link.request.options;
    if group.needs_stock {
        device_globals::finish(&module, false);
        return stock_tool::stock_for_module(link, &module, images);
    }
    pipeline::keep_terms(&module, &group.terms);
    let has_constants = spec_constants::has_any(&module) || !group.terms.constants.is_empty();
    let defaults = (options.default_value_images && has_constants).then(|| module.clone());
    let mode = if options.native_constants { Mode::Native } else { Mode::Emulated };
    write(link, module, group, mode, images)?;
    defaults.map_or(Ok(()), |module| write(link, module, group, Mode::Defaults, images))
}

fn write(
    link: &PostLink,
    mut module: Module,
    group: &Group,
    mode: Mode,
    images: &mut Vec<Image>,
) -> Result<()> {
    let mut properties =
        pipeline::lower_constants(&mut module, mode, &group.terms, &roots(std::slice::from_ref(group)))?;
    pipeline::add_stand_ins(&module, &group.terms);
    pipeline::describe(&module, &link.request, &group.entry_points, &link.imports, &mut properties);
    debug_assert!(module.verify().is_ok(), "{:?}", module.verify());
    add_image(link, &link.request.libllvm.bitcode(&module)?, group.entry_points.clone(), properties, images)
}

pub fn image_path(link: &PostLink, name: &str) -> PathBuf {
    link.folder.join(format!("{name}.bc"))
}

/// An image is named by its content, so that its name cannot depend on the other images.
pub fn add_image(
    link: &PostLink,
    bitcode: &[u8],
    entry_points: Vec<String>,
    properties: Properties,
    images: &mut Vec<Image>,
) -> Result<()> {
    let digest = blake3::Hasher::new().update(bitcode).update(properties.to_string().as_bytes()).finalize();
    let name = format!("image~{}", &digest.to_hex()[..16]);
    let path = image_path(link, &name);
    fs::write(&path, bitcode).with_context(|| format!("cannot write '{}'", path.display()))?;
    images.push(Image { name, entry_points, properties });
    Ok(())
}

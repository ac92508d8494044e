//! Checks our images against those of a DPC++ release that we do not know.
//!
//! Its own post-link shows what its runtime expects. Where that says or lowers something that ours does
//! not, its images take the place of ours.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use super::process::PostLink;
use super::protocol::PendingImage;
use super::stock_tool;
use super::written::image_path;
use crate::formats::properties::{Value, set};
use crate::ir::llvm::{Context, Module};
use crate::ir::passes::identifier;

/// We lay out constants in another order and end a set's name with a NUL, so these may have other bytes.
const DIFFERING_SETS: [&str; 3] = [set::SPEC_CONSTANTS, set::SPEC_DEFAULTS, set::VIRTUAL_FUNCTIONS];

/// `module` is what `ours` were lowered from.
pub fn ours_or_stocks(
    link: &PostLink,
    module: &Module,
    ours: Vec<PendingImage>,
) -> Result<Vec<PendingImage>> {
    let stocks = stock_tool::for_module(link, module)?;
    let left_by_stock = calls_to_builtins(link, &stocks)?;
    let difference = match calls_to_builtins(link, &ours)?.difference(&left_by_stock).next() {
        Some(builtin) => Some(format!("builtin '{builtin}'")),
        None => first_unlike_property(&ours, &stocks).map(|property| format!("property '{property}'")),
    };
    let Some(difference) = difference else { return Ok(ours) };
    stock_tool::announce(link, &format!("code with this release's {difference}"));
    Ok(stocks)
}

/// The undefined functions that are for a post-link to lower.
fn calls_to_builtins(link: &PostLink, images: &[PendingImage]) -> Result<BTreeSet<String>> {
    let (context, mut names) = (Context::default(), BTreeSet::new());
    for image in images {
        let module = context.parse_lazily(&fs::read(image_path(link, &image.name))?)?;
        names.extend(
            module.functions().filter(|function| function.is_declaration()).map(|function| function.name()),
        );
    }
    names.retain(|name| {
        name.starts_with("llvm.sycl.") || identifier(name).is_some_and(|own| own.starts_with("__sycl"))
    });
    Ok(names)
}

/// One that stock gives an image with some of our entry points, and that we lack or give another value.
fn first_unlike_property(ours: &[PendingImage], stocks: &[PendingImage]) -> Option<String> {
    let is_ours = |name: &String| ours.iter().any(|image| image.entry_points.contains(name));
    for image in stocks.iter().filter(|image| image.entry_points.iter().any(is_ours)) {
        for (set, entries) in &image.properties.0 {
            for (key, value) in entries {
                let is_alike = |own: &Value| match (own, value) {
                    (Value::Bits { .. }, Value::Bits { .. }) if DIFFERING_SETS.contains(&&**set) => true,
                    _ => own == value,
                };
                if !ours.iter().any(|own| own.properties.get(set, key).is_some_and(is_alike)) {
                    return Some(format!("{set}/{key}"));
                }
            }
        }
    }
    None
}

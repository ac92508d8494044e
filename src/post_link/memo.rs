//! Keeps the post-link's results for each object, so that a relink redoes only what has changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::groups::Unit;
use super::index::Index;
use super::protocol::{Image, Options};
use super::summary::Kind;
use super::{PostLink, gather, image};
use crate::cache::{Cache, Key};
use crate::diag::Reporter;
use crate::llvm::Context;

/// Gives what `make` would, and writes the `files` that it would. `describe` adds all that
/// these depend on, beyond the target and LLVM.
pub fn remembered<T: Serialize + DeserializeOwned>(
    link: &PostLink,
    step: &str,
    describe: impl FnOnce(&mut Key, &Cache) -> Option<()>,
    files: impl Fn(&T) -> Vec<PathBuf>,
    make: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (request, mut key) = (&link.request, Key::new());
    let Some(cache) = link.cache.as_ref().filter(|cache| describe(&mut key, cache).is_some()) else {
        return make();
    };
    key.add_value("the target", &request.target);
    key.add_tool(Path::new(&request.libllvm.path), cache);
    if let Some(assembler) = &request.libllvm.assembler {
        key.add_tool(Path::new(assembler), cache);
    }
    if let Some(value) = cache.get(&key.name(), |value| Some(files(value))) {
        cache.count_hit();
        return Ok(value);
    }
    let step = format!("{step} for {}", request.target);
    let reason = cache.count_miss(&step, &key);
    if cache.settings.explain {
        Reporter::new("sycl-clang++").note(&format!("the {step} missed the cache: {reason}"));
    }
    let value = make()?;
    cache.put(&key.name(), &value, &files(&value));
    Ok(value)
}

pub fn images_of(link: &PostLink, index: &Index, unit: &Unit) -> Result<Vec<Image>> {
    let home = unit.contents[0].object;
    // The libraries' images are added later.
    let runtime_libraries = link.request.options.runtime_libraries.as_ref().map(|_| Default::default());
    let options = Options { runtime_libraries, ..link.request.options.clone() };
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
        key.add_value("the link's flags", &options);
        key.add_value("the list of imports", &BTreeSet::from_iter(&link.imports));
        // Stock's post-link is to be seen running.
        unit.groups.iter().all(|group| !group.needs_stock).then_some(())
    };
    let files =
        |images: &Vec<Image>| images.iter().map(|image| image::image_path(link, &image.name)).collect();
    remembered(link, &format!("post-link of '{}'", index.objects()[home].name), describe, files, || {
        // A context remembers what it has seen, which would leak into the next unit's bytes.
        let (context, mut images) = (Context::default(), Vec::new());
        image::split(link, gather::gather(link, &context, index, unit)?, &unit.groups, &mut images)?;
        Ok(images)
    })
}

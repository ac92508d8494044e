//! Keeps the post-link's results for each object, so that a relink redoes only what has changed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::process::PostLink;
use crate::cache::{Cache, Key};
use crate::support::diag::Reporter;

/// Gives what `make` would, and writes the `files` that it would. `describe` adds all that
/// these depend on, beyond the target and LLVM.
pub fn remembered<T: Serialize + DeserializeOwned>(
    link: &PostLink,
    title: &str,
    describe: impl FnOnce(&mut Key, &Cache) -> Option<()>,
    files: impl Fn(&T) -> Vec<PathBuf>,
    make: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (request, mut key) = (&link.request, Key::new());
    let Some(cache) = link.cache.as_ref().filter(|cache| describe(&mut key, cache).is_some()) else {
        return make();
    };
    key.add_value("the target", &request.target);
    key.add_tool(Path::new(&request.libllvm.path), &cache.config.pinned);
    if let Some(assembler) = &request.libllvm.assembler {
        key.add_tool(Path::new(assembler), &cache.config.pinned);
    }
    if let Some(value) = cache.get(&key.name(), |value| Some(files(value))) {
        cache.count_hit();
        return Ok(value);
    }
    let title = format!("{title} for {}", request.target);
    let reason = cache.count_miss(&title, &key);
    if cache.config.explain {
        Reporter::new("sycl-clang++").note(&format!("the {title} missed the cache: {reason}"));
    }
    let value = make()?;
    cache.put(&key.name(), &value, &files(&value));
    Ok(value)
}

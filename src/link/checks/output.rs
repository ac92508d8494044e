//! The last check of a link, which reads its output: every kernel that the linker took has an image.
//!
//! The bundler lists each object's device symbols in a section, and the linker joins those sections.
//! So the output itself says what was taken, however the linker came by it.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Context, Result};

use crate::context::Driver;
use crate::formats::{fat_object, images};
use crate::plan::target::Target;
use crate::support::diag::{Diagnostic, some_of};
use crate::support::symbols::{self, briefly};
use crate::support::{files, sys};

/// Reports what `look` finds in the output. An output that is wrong, or that cannot be read, does not stay.
pub fn check(
    driver: &Driver,
    output: &Path,
    look: impl FnOnce(&[u8]) -> Result<Vec<Diagnostic>>,
) -> Result<()> {
    // A device such as `/dev/null` keeps no program.
    if output.exists() && !output.is_file() {
        return Ok(());
    }
    let found = sys::map(output).map_err(Into::into).and_then(|bytes| look(&bytes));
    let found = found.with_context(|| format!("cannot check the kernels in '{}'", output.display()));
    found.and_then(|found| Ok(driver.reporter.report(&found)?)).inspect_err(|_| files::discard(output))
}

/// The kernels of `wanted` targets that are neither in `known` nor in any image, as a message lists them.
pub fn kernels_without_images(
    output: &[u8],
    wanted: impl Fn(&Target) -> bool,
    known: &HashSet<&str>,
) -> Result<Option<String>> {
    let listed = fat_object::device_symbols(output)?.into_iter().filter(|(target, _)| wanted(target));
    let is_kernel = |name: &String| {
        symbols::is_kernel(name) && !name.contains(['.', '$']) && !name.ends_with("_with_offset")
    };
    let mut missing: BTreeSet<String> =
        listed.map(|(_, name)| name).filter(|name| is_kernel(name) && !known.contains(&**name)).collect();
    if !missing.is_empty() {
        images::read(output)?
            .iter()
            .flat_map(|image| &image.entry_points)
            .for_each(|name| _ = missing.remove(name));
    }
    Ok((!missing.is_empty()).then(|| some_of(missing.iter().map(|name| briefly(name)))))
}

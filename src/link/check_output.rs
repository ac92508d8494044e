//! The last check of a link: every kernel that the linker took has an image.
//!
//! The bundler lists each object's device symbols in a section, and the linker joins those sections.
//! So the output itself says what was taken, however the linker came by it.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use crate::diag::{demangle, some_of};
use crate::formats::{fat_object, images};
use crate::sys;
use crate::target::Target;

/// The kernels of `wanted` targets that are neither in `known` nor in any image, as a message lists them.
pub fn kernels_without_images(
    output: &Path,
    wanted: impl Fn(&Target) -> bool,
    known: HashSet<&str>,
) -> Option<String> {
    let bytes = sys::map(output).ok().filter(|_| output.is_file())?;
    let symbols = fat_object::device_symbols(&bytes).ok()?.into_iter().filter(|(target, _)| wanted(target));
    let is_kernel = |name: &String| {
        (name.starts_with("_ZTS") || name.contains("__sycl_kernel_"))
            && !name.contains(['.', '$'])
            && !name.ends_with("_with_offset")
    };
    let mut missing: BTreeSet<String> =
        symbols.map(|(_, name)| name).filter(|name| is_kernel(name) && !known.contains(&**name)).collect();
    if !missing.is_empty() {
        images::read(&bytes)
            .ok()?
            .iter()
            .flat_map(|image| &image.entry_points)
            .for_each(|name| _ = missing.remove(name));
    }
    (!missing.is_empty()).then(|| some_of(missing.iter().map(|name| demangle(name))))
}

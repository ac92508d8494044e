//! Code that is not in the objects that the host linker took.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::index::{Index, Membership};
use super::process::PostLink;
use super::protocol::PendingImage;
use super::summary::{self, definitions};
use super::{memo, undefined, written};
use crate::cache::{Cache, Key};
use crate::formats::properties::{Properties, Value, set};
use crate::ir::passes::properties::is_bfloat16_conversion;
use crate::ir::passes::{identifier, scratch, spec_constants};

/// The undefined names that a library might have, in a fixed order.
pub fn missing_names(link: &PostLink, index: &Index) -> Vec<String> {
    let (_, undefined) = undefined::reached_and_undefined(link, index);
    let mut names: Vec<String> = undefined.into_iter().map(|id| index[id].name.clone()).collect();
    names.retain(|name| {
        let is_translated = link.request.target.takes_spirv()
            && identifier(name).is_some_and(|name| name.starts_with("__spirv_"));
        !is_translated
            && !name.starts_with("llvm.")
            && name != scratch::PLACEHOLDER
            && !spec_constants::is_read(name)
    });
    names.sort_unstable();
    names
}

/// Takes the archive members that define what only device code uses.
pub fn add_spare_objects(link: &PostLink, index: &mut Index) -> Result<()> {
    let mut wanted: HashSet<String> = HashSet::new();
    let mut spares = Vec::new();
    for object in link.request.objects.iter().filter(|object| object.spare) {
        if spares.is_empty() {
            wanted.extend(missing_names(link, index));
        }
        if wanted.is_empty() {
            return Ok(());
        }
        spares.push((object, definitions(&object.name, &link.folder.join(&object.file))?));
    }
    while let Some(useful) =
        spares.iter().position(|(_, names)| names.iter().any(|name| wanted.contains(name)))
    {
        let (object, _) = spares.remove(useful);
        index.add(
            summary::summarise(link, &object.name, &link.folder.join(&object.file))?,
            Membership::Provider,
        );
        wanted = missing_names(link, index).into_iter().collect();
    }
    Ok(())
}

/// One `llvm-link` for the target takes what is missing from devicelib, libclc and libdevice,
/// and the result is treated as one more object.
pub fn add_device_libraries(link: &PostLink, index: &mut Index) -> Result<()> {
    let wanted = missing_names(link, index);
    if wanted.is_empty() || !link.request.library_link.iter().any(|word| word == "-only-needed") {
        return Ok(());
    }
    let (list, library) = (link.folder.join("wanted~.ll"), link.folder.join("library~.bc"));
    let text = declarations(&wanted, &link.request.target.triple, &index.objects()[0].data_layout);
    let mut command = link.request.library_link.clone();
    let describe = |key: &mut Key, cache: &Cache| {
        key.add("the list of what is needed", &text);
        link.request.library_link.iter().for_each(|word| key.add_tool(Path::new(word), &cache.config.pinned));
        Some(())
    };
    memo::remembered(
        link,
        "link of the device libraries",
        describe,
        |()| vec![library.clone()],
        || {
            fs::write(&list, &text)?;
            command.splice(1..1, [list.into(), "-o".into(), library.clone().into()]);
            link.run_tool(&command)
        },
    )?;
    index.add(summary::summarise(link, "the device libraries", &library)?, Membership::Provider);
    Ok(())
}

/// The runtime picks one of these two when it builds an image that converts to `bfloat16`.
pub fn add_bfloat16_images(link: &PostLink, images: &mut Vec<PendingImage>) -> Result<()> {
    let imports = images.iter().flat_map(|image| image.properties.entries(set::IMPORTED));
    let is_needed = imports.into_iter().any(|(name, _)| is_bfloat16_conversion(name));
    if !is_needed {
        return Ok(());
    }
    let Some(folder) = link.request.options.runtime_libraries.as_ref() else { return Ok(()) };
    for (kind, file) in (0..).zip(["libsycl-fallback-bfloat16.bc", "libsycl-native-bfloat16.bc"]) {
        let (path, mut properties) = (Path::new(folder).join(file), Properties::default());
        for name in definitions(file, &path)?.into_iter().filter(|name| is_bfloat16_conversion(name)) {
            properties.add(set::EXPORTED, name, Value::FLAG);
        }
        properties.add(set::LIBRARY_METADATA, "bfloat16", Value::Number(kind));
        images.push(written::write_image(link, &fs::read(path)?, Vec::new(), properties)?);
    }
    Ok(())
}

/// A module that only needs these names. Their types do not matter to the linker.
fn declarations(names: &[String], triple: &str, data_layout: &str) -> String {
    let escape =
        |name: &String| name.bytes().fold(String::new(), |text, byte| text + &format!("\\{byte:02X}"));
    let mut text = format!(
        "source_filename = \"\"\ntarget datalayout = \"{data_layout}\"\ntarget triple = \"{triple}\"\n"
    );
    let symbols: Vec<String> = names.iter().map(|name| format!("@\"{}\"", escape(name))).collect();
    symbols.iter().for_each(|symbol| _ = writeln!(text, "{symbol} = external global i8"));
    text + &format!("@wanted = appending global [{} x ptr] [ptr {}]\n", symbols.len(), symbols.join(", ptr "))
}

//! The code that only stock's `sycl-post-link` can lower: ESIMD, `invoke_simd` and the sanitizers.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::protocol::Image;
use super::{PostLink, image, libraries};
use crate::diag::Reporter;
use crate::formats::properties::{Properties, set};
use crate::llvm::Module;
use crate::words;

pub fn stock_for_module(link: &PostLink, module: &Module, images: &mut Vec<Image>) -> Result<()> {
    let input = link.folder.join("stock~.bc");
    fs::write(&input, link.request.libllvm.bitcode(module)?)?;
    run_stock(link, &input, "ESIMD or invoke_simd code", images)
}

/// A sanitizer's table lists every kernel, so this is stock's whole way: merge, then split.
pub fn stock_for_whole_target(link: &PostLink) -> Result<Vec<Image>> {
    let [list, merged, complete] =
        ["objects~.txt", "merged~.bc", "stock~.bc"].map(|name| link.folder.join(name));
    let taken = link.request.objects.iter().filter(|object| !object.spare);
    let taken: Vec<_> = taken.map(|object| link.folder.join(&object.file).into_os_string()).collect();
    fs::write(&list, words::join(&taken, b"\n"))?;
    let mut command = link.request.library_link.clone();
    link.run_tool(&[command[0].clone(), words::joined("@", list), "-o".into(), merged.clone().into()])?;
    command.splice(1..1, [merged.into(), "-o".into(), complete.clone().into()]);
    link.run_tool(&command)?;

    let mut images = Vec::new();
    run_stock(link, &complete, "code built with a device sanitizer", &mut images)?;
    libraries::add_bfloat16_images(link, &mut images)?;
    Ok(images)
}

fn run_stock(link: &PostLink, input: &Path, what: &str, images: &mut Vec<Image>) -> Result<()> {
    let request = &link.request;
    if request.verbose {
        Reporter::new("sycl-clang++")
            .note(&format!("stock's sycl-post-link takes the {what} for {}", request.target));
    }
    let table = link.folder.join("stock~.table");
    let device = request.options.device.as_ref().map_or(String::new(), |device| format!("{device},"));
    let mut command = request.stock_post_link.clone();
    command.extend([input.into(), "-o".into(), words::joined(&device, &table)]);
    link.run_tool(&command)?;

    for row in String::from_utf8_lossy(&fs::read(table)?).lines().skip(1) {
        // The files lie beside the table, in a folder whose own name may hold a `|`.
        let mut names = row.split('|').filter_map(|path| path.rsplit_once("/stock~"));
        let mut next = || {
            fs::read(link.folder.join(format!("stock~{}", names.next().context("a table's row is short")?.1)))
                .context("cannot read stock's image")
        };
        let (bitcode, properties, symbols) = (next()?, next()?, next()?);
        let properties = Properties::parse(str::from_utf8(&properties)?)?;
        // We add the bfloat16 libraries ourselves, once for the target.
        if properties.entries(set::LIBRARY_METADATA).is_empty() {
            let entry_points = str::from_utf8(&symbols)?.lines().map(str::to_owned).collect();
            image::add_image(link, &bitcode, entry_points, properties, images)?;
        }
    }
    Ok(())
}

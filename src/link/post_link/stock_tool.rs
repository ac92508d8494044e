//! Runs stock's `sycl-post-link`, which alone can lower ESIMD, `invoke_simd` and the sanitizers.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::process::PostLink;
use super::protocol::PendingImage;
use super::{libraries, written};
use crate::formats::properties::{Properties, set};
use crate::ir::llvm::Module;
use crate::support::words;

pub fn for_module(link: &PostLink, module: &Module) -> Result<Vec<PendingImage>> {
    let input = link.folder.join("stock~.bc");
    fs::write(&input, link.request.libllvm.bitcode(module)?)?;
    run(link, &input)
}

pub fn announce(link: &PostLink, what: &str) {
    link.note(&format!("stock's sycl-post-link takes the {what} for {}", link.request.target));
}

/// A sanitizer's table lists every kernel, so this is stock's whole way: merge, then split.
pub fn for_whole_target(link: &PostLink) -> Result<Vec<PendingImage>> {
    let [list, merged, complete] =
        ["objects~.txt", "merged~.bc", "stock~.bc"].map(|name| link.folder.join(name));
    let taken = link.request.objects.iter().filter(|object| !object.spare);
    let taken: Vec<_> = taken.map(|object| link.folder.join(&object.file).into_os_string()).collect();
    fs::write(&list, words::join(&taken, b"\n"))?;
    let mut command = link.request.library_link.clone();
    link.run_tool(&[command[0].clone(), words::joined("@", list), "-o".into(), merged.clone().into()])?;
    command.splice(1..1, [merged.into(), "-o".into(), complete.clone().into()]);
    link.run_tool(&command)?;

    announce(link, "code built with a device sanitizer");
    let mut images = run(link, &complete)?;
    libraries::add_bfloat16_images(link, &mut images)?;
    Ok(images)
}

fn run(link: &PostLink, input: &Path) -> Result<Vec<PendingImage>> {
    let (request, mut images) = (&link.request, Vec::new());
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
            images.push(written::write_image(link, &bitcode, entry_points, properties)?);
        }
    }
    Ok(images)
}

//! Hides a precompiled header's declarations from the front end's search for device code.
//!
//! That search walks every top-level declaration, and so loads the whole header. It finds them
//! through one list, which name lookup and code generation do not use. We blank that list's entries.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use crate::formats::bitstream;

const AST_BLOCK: u64 = 8;
const SOURCES_BLOCK: u64 = 9;
const CONTROL_BLOCK: u64 = 15;
const INPUTS_BLOCK: u64 = 16;
/// Pairs of a kind and a declaration's id, of 8 bytes each.
const TOP_LEVEL_DECLARATIONS: u64 = 22;
/// Declarations' ids, file after file.
const DECLARATIONS_BY_FILE: u64 = 42;

/// The headers that define kernels' bodies, which the search must see, and our own text.
const VISIBLE: [&str; 4] =
    ["sycl/handler.hpp", "sycl/reduction.hpp", "sycl/detail/reduction_forward.hpp", "<stdin>"];

/// oneAPI's libraries have kernels too.
fn stays_visible(path: &[u8]) -> bool {
    VISIBLE.iter().any(|name| path.ends_with_str(name))
        || path.contains_str("/oneapi/dpl/")
        || path.contains_str("/oneapi/mkl")
}

/// A header of any other format than `version` is left as it is.
pub fn hide_declarations(header: &mut [u8], version: u64) -> Result<()> {
    let (mut found_version, mut names, mut files) = (None, HashMap::new(), Vec::new());
    let (mut top_level, mut by_file) = (0..0, 0..0);
    let blocks = [AST_BLOCK, SOURCES_BLOCK, CONTROL_BLOCK, INPUTS_BLOCK];
    let is_whole = bitstream::read(header, &blocks, |record| match (record.block.kind, record.values) {
        (CONTROL_BLOCK, &[1, major, ..]) => found_version = Some(major),
        (INPUTS_BLOCK, &[1, number, .., length]) => _ = names.insert(number, (record.blob, length as usize)),
        (SOURCES_BLOCK, &[1, _, _, _, _, number, _, first, count]) => {
            files.push((number, first as usize, count as usize))
        }
        (AST_BLOCK, [TOP_LEVEL_DECLARATIONS]) => top_level = record.blob,
        (AST_BLOCK, [DECLARATIONS_BY_FILE, ..]) => by_file = record.blob,
        _ => {}
    });
    if !header.starts_with(b"CPCH") || found_version != Some(version) {
        return Ok(());
    }
    ensure!(
        is_whole.is_some() && !top_level.is_empty() && !files.is_empty(),
        "the precompiled header is damaged"
    );

    // The blob has the name that was asked for, and then perhaps the one that was found.
    let name = |(blob, length): &(Range<usize>, usize)| {
        header[blob.clone()].get(..if *length > 0 { *length } else { blob.len() })
    };
    let (ids, mut hidden) = (header[by_file].as_chunks::<8>().0, HashSet::new());
    for (number, first, count) in files {
        if !stays_visible(
            names.get(&number).and_then(name).context("a file in the precompiled header has no name")?,
        ) {
            hidden.extend(ids.iter().skip(first).take(count).copied());
        }
    }
    for entry in header[top_level].chunks_exact_mut(16).filter(|entry| hidden.contains(&entry[8..])) {
        entry.fill(0);
    }
    Ok(())
}

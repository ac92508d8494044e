//! Hides a precompiled header's declarations from the front end's search for device code.
//!
//! That search walks every top-level declaration, and so loads the whole header. It finds them
//! through one list, which name lookup and code generation do not use. We blank that list's entries.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::bitstream;

const AST_BLOCK: u64 = 8;
const SOURCES_BLOCK: u64 = 9;
const CONTROL_BLOCK: u64 = 15;
const INPUTS_BLOCK: u64 = 16;
/// Pairs of a kind and a declaration's id, of 8 bytes each.
const TOP_LEVEL_DECLARATIONS: u64 = 22;
/// Declarations' ids, file after file.
const DECLARATIONS_BY_FILE: u64 = 42;

/// The number of its entries for files and macro expansions, and of the source locations in them all.
const LOCATIONS: u64 = 14;
/// A precompiled header's source locations end here. The compile's own start at 0.
const END_OF_LOCATIONS: u64 = 1 << 31;

/// The source locations of a precompiled header's files that the search sees.
#[derive(Serialize, Deserialize)]
pub struct Visible(Vec<Range<u64>>);

impl Visible {
    pub fn everything() -> Self {
        Self(Vec::from_iter(Some(0..u64::MAX)))
    }

    pub fn has(&self, location: u64) -> bool {
        self.0.iter().any(|file| file.contains(&location))
    }

    /// The top bit of a location says that it is in a macro's expansion.
    pub fn is_precompiled(location: u64) -> bool {
        location % END_OF_LOCATIONS >= END_OF_LOCATIONS / 2
    }
}

/// Our own text, and the headers whose templates are kernels or call a function that the user gives them.
const VISIBLE: [&str; 23] = [
    "<stdin>", "/sycl/handler.hpp", "/sycl/reduction.hpp", "/sycl/detail/reduction_forward.hpp",
    "/sycl/group.hpp", "/sycl/group_algorithm.hpp", "/bits/algorithmfwd.h", "/bits/invoke.h", "/bits/move.h",
    "/bits/predefined_ops.h", "/bits/ranges_algo.h", "/bits/ranges_algobase.h", "/bits/refwrap.h",
    "/bits/stl_algo.h", "/bits/stl_algobase.h", "/bits/stl_function.h", "/bits/stl_heap.h",
    "/bits/stl_numeric.h", "/bits/unique_ptr.h", "/functional", "/numeric", "/tuple", "/variant",
];

/// oneAPI's libraries have kernels too.
fn stays_visible(path: &[u8]) -> bool {
    VISIBLE.iter().any(|name| path.ends_with_str(name))
        || path.contains_str("/oneapi/dpl/")
        || path.contains_str("/oneapi/mkl")
}

pub fn hide_declarations(header: &mut [u8], version: u64) -> Result<Visible> {
    let (mut found_version, mut inputs, mut files) = (None, HashMap::new(), Vec::new());
    let (mut top_level, mut by_file, mut locations) = (0..0, 0..0, 0);
    let blocks = [AST_BLOCK, SOURCES_BLOCK, CONTROL_BLOCK, INPUTS_BLOCK];
    let is_whole = bitstream::read(header, &blocks, |record| match (record.block.kind, record.values) {
        (CONTROL_BLOCK, &[1, major, ..]) => found_version = Some(major),
        (INPUTS_BLOCK, &[1, number, size, .., length]) => {
            // The blob has the name that was asked for, and then perhaps the one that was found.
            let end = if length > 0 { record.blob.start + length as usize } else { record.blob.end };
            inputs.insert(number, (record.blob.start..end, size));
        }
        (SOURCES_BLOCK, &[1, offset, _, _, _, number, _, first, count]) => {
            files.push((number, offset, first as usize, count as usize))
        }
        (AST_BLOCK, &[LOCATIONS, _, size, ..]) => locations = size,
        (AST_BLOCK, [TOP_LEVEL_DECLARATIONS]) => top_level = record.blob,
        (AST_BLOCK, [DECLARATIONS_BY_FILE, ..]) => by_file = record.blob,
        _ => {}
    });
    ensure!(
        header.starts_with(b"CPCH") && found_version == Some(version),
        "the precompiled header has an unknown form"
    );
    ensure!(
        is_whole.is_some()
            && !top_level.is_empty()
            && !files.is_empty()
            && (1..END_OF_LOCATIONS / 2).contains(&locations),
        "the precompiled header is damaged"
    );

    let (ids, mut hidden, mut visible) = (header[by_file].as_chunks::<8>().0, HashSet::new(), Vec::new());
    for (number, offset, first, count) in files {
        let input = inputs.get(&number).and_then(|(name, size)| Some((header.get(name.clone())?, size)));
        let (name, size) = input.context("a file in the precompiled header has no name")?;
        if stays_visible(name) {
            let start = END_OF_LOCATIONS - locations + offset;
            visible.push(start..start + size);
        } else {
            hidden.extend(ids.iter().skip(first).take(count).copied());
        }
    }
    for entry in header[top_level].chunks_exact_mut(16).filter(|entry| hidden.contains(&entry[8..])) {
        entry.fill(0);
    }
    Ok(Visible(visible))
}

//! A host compile reads the integration header first, but that describes one source's kernels. So only its
//! opening stays there, and the descriptions follow the leading text.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::compile::includes::lexer::Spliced;
use crate::formats::integration_header::{self, Parts};
use crate::plan::cc1::INTEGRATION_NAMES;

/// What a compile calls them. No such file exists.
pub const NAME: &str = "/sycl-integration-descriptions.h";
/// The macros that they are meant to use.
const OWN_MACROS: [&[u8]; 3] = [b"__SYCL_DLL_LOCAL", b"__SYCL_OFFLOAD_NDEBUG", b"__clang__"];
const NOTE_ON_NDEBUG: &str = "#ifdef NDEBUG\n#define __SYCL_OFFLOAD_NDEBUG\n#endif\n";
const NO_FALLBACK: &str = include_str!("../../../../toolchains/pch/no_fallback.h");

#[derive(Default)]
pub struct Split {
    pub opening: Vec<u8>,
    pub descriptions: Vec<u8>,
}

pub fn split(header: &[u8]) -> Result<Split> {
    if header.is_empty() {
        return Ok(Split::default());
    }
    let Parts { head, declarations, registrar, descriptions } =
        integration_header::parts(header).context("its integration header has more than descriptions")?;
    // Debug information must give each its line.
    let placed = |(line, text): (usize, Vec<u8>)| {
        [format!("#line {line} \"{}\"\n", INTEGRATION_NAMES[0]).into_bytes(), text].concat()
    };
    let opening =
        [head, NOTE_ON_NDEBUG.as_bytes(), NO_FALLBACK.as_bytes(), &registrar.map(placed).unwrap_or_default()];
    let moved = [placed(declarations), placed(descriptions)].concat();
    let moved = moved.replace("\n#ifndef NDEBUG\n", "\n#ifndef __SYCL_OFFLOAD_NDEBUG\n");
    Ok(Split { opening: opening.concat(), descriptions: [&refusing_macros(&moved), &moved[..]].concat() })
}

/// Fails the compile if the leading text has made a macro of any of their words.
fn refusing_macros(text: &[u8]) -> Vec<u8> {
    let text = Spliced::new(text);
    let is_word = |token: &&[u8]| token[0].is_ascii_alphabetic() || token[0] == b'_';
    let words =
        text.tokens().map(|token| token.text).filter(is_word).filter(|word| !OWN_MACROS.contains(word));
    let refusal = |word| [&b"#ifdef "[..], word, b"\n#error\n#endif\n"].concat();
    BTreeSet::from_iter(words).into_iter().flat_map(refusal).collect()
}

//! What the code in a device image is, by its first bytes.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::Read;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::fat_object::{self, BUNDLE};

const ZSTD: &[u8] = b"\x28\xB5\x2F\xFD";
const FATBIN: &[u8] = b"\x50\xED\x55\xBA";
const LARGEST_IMAGE: u64 = 4 << 30;

// Places in the header of a fatbin's entry, and its flags.
const HEADER_SIZE: usize = 4;
const PADDED_SIZE: usize = 8;
const COMPRESSED_SIZE: usize = 16;
const ARCHITECTURE: usize = 28;
const FLAGS: usize = 40;
const PLAIN_SIZE: usize = 56;
const LZ4: usize = 1 << 13;
const ONLY_THIS_GPU: usize = 1 << 20;

/// The format's name, which is also a file's extension.
pub fn format(code: &[u8]) -> &'static str {
    let known: [(&[u8], _); 5] = [
        (b"\x03\x02\x23\x07", "spv"),
        (b"BC\xC0\xDE", "bc"),
        (FATBIN, "fatbin"),
        (BUNDLE, "hipfb"),
        (b"\x7fELF", "elf"),
    ];
    known.iter().find(|(magic, _)| code.starts_with(magic)).map_or("bin", |(_, name)| name)
}

/// Undoes `--offload-compress`.
pub fn decompress(code: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !code.starts_with(ZSTD) {
        return Ok(Cow::Borrowed(code));
    }
    let mut plain = Vec::new();
    zstd::Decoder::new(code)
        .and_then(|frame| frame.single_frame().take(LARGEST_IMAGE).read_to_end(&mut plain))
        .context("a compressed device image is damaged")?;
    Ok(Cow::Owned(plain))
}

/// The GPUs that NVIDIA's or AMD's container is for, such as `sm_80`.
pub fn architectures(code: &[u8]) -> Vec<String> {
    let nvidias = fatbin_entries(code).map_while(architecture_of);
    let amds = code_objects(code).into_iter().map(|(name, _)| name.into());
    Vec::from_iter(BTreeSet::from_iter(nvidias.chain(amds)))
}

/// What AMD's container holds for each GPU, with a name such as `gfx90a:xnack+`.
pub fn code_objects(code: &[u8]) -> Vec<(&str, &[u8])> {
    let entries = fat_object::bundle_entries(code).unwrap_or_default().into_iter();
    let named =
        entries.filter_map(|(id, range)| Some((id.to_str().ok()?.split_once("-amdhsa-")?.1, &code[range])));
    named.map(|(name, object)| (name.trim_start_matches('-'), object)).collect()
}

/// The PTX in NVIDIA's container, if it has any that can be read.
pub fn ptx(code: &[u8]) -> Option<Vec<u8>> {
    all_ptx(code).next().map(|(_, text)| text)
}

/// Each architecture's.
pub fn all_ptx(code: &[u8]) -> impl Iterator<Item = (String, Vec<u8>)> {
    let entries = fatbin_entries(code).filter(|entry| entry.starts_with(&[1, 0]));
    entries.map_while(|entry| architecture_of(entry).zip(text_of(entry)))
}

/// A kernel's definition in PTX.
pub fn ptx_of_kernel<'a>(ptx: &'a [u8], kernel: &str) -> Option<&'a [u8]> {
    let name = ptx.find(format!(".entry {kernel}("))?;
    let start = ptx[..name].rfind_byte(b'\n').map_or(0, |end| end + 1);
    // Inline assembly and calls have blocks of their own.
    let mut depth = 0usize;
    for (at, byte) in ptx.iter().enumerate().skip(name) {
        match byte {
            b'{' => depth += 1,
            b'}' if depth <= 1 => return Some(&ptx[start..=at]),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn architecture_of(entry: &[u8]) -> Option<String> {
    let suffix = if number(entry, FLAGS)? & ONLY_THIS_GPU == 0 { "" } else { "a" };
    Some(format!("sm_{}{suffix}", number(entry, ARCHITECTURE)?))
}

fn text_of(entry: &[u8]) -> Option<Vec<u8>> {
    let stored = entry.get(number(entry, HEADER_SIZE)?..)?;
    match number(entry, COMPRESSED_SIZE)? {
        0 => Some(stored.get(..number(entry, PADDED_SIZE)?)?.to_vec()),
        size if number(entry, FLAGS)? & LZ4 != 0 => {
            let plain_size = number(entry, PLAIN_SIZE)?.min(255 * size);
            lz4_flex::block::decompress(stored.get(..size)?, plain_size).ok()
        }
        _ => Some(decompress(Some(stored).filter(|stored| stored.starts_with(ZSTD))?).ok()?.into_owned()),
    }
}

/// Each entry, with all that follows it. They come after a header of 16 bytes.
fn fatbin_entries(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(code.get(16..).filter(|_| code.starts_with(FATBIN)), |entry| {
        entry.get((number(entry, HEADER_SIZE)? + number(entry, PADDED_SIZE)?).max(PLAIN_SIZE)..)
    })
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// Whether GPU code may read work-group memory whose size is set at launch. PTX calls that memory `name`.
pub fn may_read_dynamic_local_memory(code: &[u8], name: &str) -> bool {
    match format(code) {
        "fatbin" => ptx(code).is_none_or(|ptx| ptx.contains_str(name)),
        "hipfb" => code.contains_str("hidden_dynamic_lds_size"),
        _ => false,
    }
}
#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_container_cut_short_has_its_own_architecture_or_none(number in 50..130u32, length in 0..80usize) {
            let code = [FATBIN, &[0; 40], &number.to_le_bytes(), &[0; 32]].concat();
            let expected = (length >= 60).then(|| format!("sm_{number}"));
            prop_assert_eq!(architectures(&code[..length]), Vec::from_iter(expected));
        }

        #[test]
        fn a_damaged_container_gives_no_more_than_it_can_hold(edits in prop::collection::vec((18..96usize, any::<u8>()), 0..9)) {
            let mut code = [FATBIN, &[0; 12], &[1, 0, 0, 0, 64, 0, 0, 0, 16], &[0; 71]].concat();
            edits.into_iter().for_each(|(at, byte)| code[at] = byte);
            prop_assert!(ptx(&code).is_none_or(|text| text.len() <= 255 * code.len()));
        }

        #[test]
        fn compression_is_undone(code in any::<Vec<u8>>()) {
            let compressed = zstd::encode_all(&code[..], 1).unwrap();
            prop_assert_eq!(decompress(&compressed).unwrap(), code);
        }
    }
}

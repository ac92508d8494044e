//! Objects that carry device code beside their host code.
//!
//! Usually that is an ELF object with a section for each target. Under `-flto` the host code is
//! bitcode too, and the file is a plain offload bundle, which no linker reads.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use object::elf::{ET_DYN, FileHeader64};
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSymbol};

use super::bitcode;
use crate::plan::target::Target;

pub const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_BUNDLE: &[u8] = b"CCOB";
const ELF_64_LITTLE_ENDIAN: &[u8] = b"\x7fELF\x02\x01";
const SYMBOL_LIST: &[u8] = b".tgtsym";
const LARGEST_BUNDLE: u64 = 4 << 30;

/// What a file holds for the device link. Ranges are positions in the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub device_code: Vec<(Target, Range<usize>)>,
    /// Where the host object is, if the linker cannot read the file as it stands.
    pub host_code: Option<Range<usize>>,
    /// Finished images: it is a shared library, or came from `-fsycl-link`.
    pub has_images: bool,
    /// It has the list that [`device_symbols`] reads.
    pub has_symbol_list: bool,
    pub is_shared_library: bool,
    /// Device code in the format of `--offload-new-driver`.
    pub uses_new_driver: bool,
    /// Libraries that it asks the linker for.
    pub libraries: Vec<Vec<u8>>,
}

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(ELF_64_LITTLE_ENDIAN)
}

pub fn is_object(bytes: &[u8]) -> bool {
    [ELF_64_LITTLE_ENDIAN, BUNDLE, COMPRESSED_BUNDLE].iter().any(|magic| bytes.starts_with(magic))
}

/// Undoes `--offload-compress` on a plain bundle. Anything else stays as it is.
pub fn decompress(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let header_length = match bytes.strip_prefix(COMPRESSED_BUNDLE) {
        None => return Ok(Cow::Borrowed(bytes)),
        Some([2, 0, 1, 0, ..]) => 24,
        Some([3, 0, 1, 0, ..]) => 32,
        Some(_) => bail!("it is compressed in an unknown way; compile it without --offload-compress"),
    };
    let mut plain = Vec::new();
    zstd::Decoder::new(bytes.get(header_length..).unwrap_or_default())
        .and_then(|frame| frame.single_frame().take(LARGEST_BUNDLE).read_to_end(&mut plain))
        .context("it is truncated or damaged")?;
    Ok(Cow::Owned(plain))
}

/// Reads an object or a shared library. Other files hold nothing.
pub fn read(bytes: &[u8]) -> Result<Contents> {
    if bytes.starts_with(BUNDLE) {
        read_bundle(bytes).context("it is truncated or damaged")
    } else if bytes.starts_with(ELF_64_LITTLE_ENDIAN) {
        read_elf(bytes).context("it is truncated or damaged")
    } else {
        Ok(Contents::default())
    }
}

/// The device symbols that a file's objects define. The bundler's list of them survives linking.
pub fn device_symbols(bytes: &[u8]) -> Result<Vec<(Target, String)>> {
    let sections = FileHeader64::<LittleEndian>::parse(bytes)?.sections(LittleEndian, bytes)?;
    let Some((_, list)) = sections.section_by_name(LittleEndian, SYMBOL_LIST) else { return Ok(Vec::new()) };
    let entries = list.data(LittleEndian, bytes)?.split(|&byte| byte == 0);
    let entries = entries.filter_map(|entry| str::from_utf8(entry).ok()?.split_once('.'));
    Ok(entries.filter_map(|(id, symbol)| Some((Target::from_bundle_id(id)?, symbol.to_owned()))).collect())
}

/// A global symbol that host code defines or uses, be it ELF or bitcode.
pub fn any_symbol(host: &[u8]) -> Option<&[u8]> {
    let Ok(file) = ElfFile64::<LittleEndian>::parse(host) else { return bitcode::any_symbol(host) };
    file.symbols().filter(ObjectSymbol::is_global).find_map(|symbol| symbol.name_bytes().ok())
}

fn target_of(id: &[u8]) -> Option<Target> {
    Target::from_bundle_id(str::from_utf8(id).ok()?)
}

fn read_elf(bytes: &[u8]) -> Result<Contents> {
    let header = FileHeader64::<LittleEndian>::parse(bytes)?;
    let sections = header.sections(LittleEndian, bytes)?;
    let is_shared_library = header.e_type(LittleEndian) == ET_DYN;
    let mut contents = Contents { is_shared_library, ..Contents::default() };
    for section in sections.iter() {
        let name = sections.section_name(LittleEndian, section)?;
        contents.has_images |= name == b".tgtimg";
        contents.has_symbol_list |= name == SYMBOL_LIST;
        contents.uses_new_driver |= name == b".llvm.offloading";
        if name == b".deplibs" {
            let names = section.data(LittleEndian, bytes)?.split(|&byte| byte == 0);
            contents.libraries.extend(names.filter(|name| !name.is_empty()).map(<[u8]>::to_vec));
        }
        if let Some(target) = name.strip_prefix(BUNDLE).and_then(target_of)
            && !is_shared_library
        {
            let start = section.sh_offset(LittleEndian) as usize;
            let length = section.data(LittleEndian, bytes)?.len();
            contents.device_code.extend((length > 0).then(|| (target, start..start + length)));
        }
    }
    Ok(contents)
}

/// Each entry's id and place. After the magic comes a count, then an offset, a size, an id's length and the
/// id for each.
pub fn bundle_entries(bytes: &[u8]) -> Result<Vec<(&[u8], Range<usize>)>> {
    fn number(rest: &mut &[u8]) -> Result<usize> {
        let mut word = [0; 8];
        rest.read_exact(&mut word)?;
        Ok(usize::from_le_bytes(word))
    }
    let (mut entries, mut rest) = (Vec::new(), bytes.strip_prefix(BUNDLE).context("it is not a bundle")?);
    for _ in 0..number(&mut rest)? {
        let (start, size, id_length) = (number(&mut rest)?, number(&mut rest)?, number(&mut rest)?);
        let id = rest.split_off(..id_length).context("an entry's name is cut short")?;
        let range = start..start.saturating_add(size);
        ensure!(range.end <= bytes.len(), "an entry lies outside the file");
        entries.push((id, range));
    }
    Ok(entries)
}

fn read_bundle(bytes: &[u8]) -> Result<Contents> {
    let mut contents = Contents::default();
    for (id, range) in bundle_entries(bytes)? {
        if id.starts_with(b"host-") {
            contents.host_code = Some(range);
        } else if !range.is_empty() {
            contents.device_code.extend(target_of(id).map(|target| (target, range)));
        }
    }
    ensure!(contents.host_code.is_some(), "it has no host code");
    Ok(contents)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bundle() -> Vec<u8> {
        let mut bytes = [BUNDLE, &2u64.to_le_bytes()].concat();
        for (start, id) in [(136, "sycl-spir64-unknown-unknown"), (140, "host-x86_64-unknown-linux-gnu")] {
            bytes.extend([start, 4, id.len()].iter().flat_map(|number| number.to_le_bytes()));
            bytes.extend(id.bytes());
        }
        [bytes, b"SPIRhost".to_vec()].concat()
    }

    #[test]
    fn a_plain_bundle_gives_its_parts_compressed_or_not() {
        let frame = zstd::encode_all(&bundle()[..], 1).unwrap();
        let compressed = [b"CCOB\x02\0\x01\0", &[0; 16][..], &frame].concat();
        for bytes in [bundle(), compressed] {
            let contents = read(&decompress(&bytes).unwrap()).unwrap();
            assert_eq!(contents.device_code, [(Target::spir64(), 136..140)]);
            assert_eq!(contents.host_code, Some(140..144));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_damaged_bundle_never_points_outside_itself(
            edits in prop::collection::vec((0..144usize, any::<u8>()), 0..4), length in 0..=144usize,
        ) {
            let mut bytes = bundle();
            edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
            if let Ok(contents) = read(&bytes[..length]) {
                let mut ranges = contents.device_code.iter().map(|(_, range)| range).chain(&contents.host_code);
                prop_assert!(ranges.all(|range| range.end <= length));
            }
        }
    }
}

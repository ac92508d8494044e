//! What a device image holds: an offload bundle of code objects, whose notes describe their kernels.
//!
//! Clang's manual for the offload bundler and LLVM's for AMDGPU give the formats.

use std::collections::HashMap;

use super::device::{Device, processor};
use super::message_pack::{self, Value};

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const PT_NOTE: usize = 4;
const NT_AMDGPU_METADATA: usize = 32;

struct CodeObject<'a> {
    /// Empty unless it is in a bundle.
    target_id: &'a str,
    elf: &'a [u8],
}

/// Such as "code for gfx90a:xnack+".
pub fn contents(image: &[u8]) -> Vec<String> {
    let objects = code_objects(image).into_iter().flatten().filter(|object| !object.target_id.is_empty());
    objects.map(|object| format!("code for {}", object.target_id)).collect()
}

/// HIP's error for another architecture differs between its versions, so the image is asked.
pub fn cure(device: &Device, image: &[u8], _code: u32) -> Option<String> {
    let own = device.architecture();
    if code_objects(image)?.iter().any(|object| suits(object.target_id, &own)) {
        return None;
    }
    Some(format!("The GPU needs a build with -fsycl-targets=amd_gpu_{}.", processor(&own)))
}

/// Nothing like PTX exists that every GPU could compile.
pub fn fill_kernels(_: &[usize]) -> Option<String> {
    None
}

fn suits(target_id: &str, gpu: &str) -> bool {
    processor(target_id) == processor(gpu)
        && target_id.split(':').all(|part| gpu.split(':').any(|own| own == part))
}

/// The sizes of each kernel's parameters. A link gives a kernel the same ones for all architectures, so where
/// HIP finds a use for code that is not named for `gpu`, any architecture's metadata serves.
pub(super) fn kernels(image: &[u8], gpu: &str) -> Option<HashMap<Vec<u8>, Vec<usize>>> {
    let mut objects = code_objects(image)?;
    if objects.iter().any(|object| suits(object.target_id, gpu)) {
        objects.retain(|object| suits(object.target_id, gpu));
    }
    let mut kernels = HashMap::new();
    for object in objects {
        for note in metadata_notes(object.elf)? {
            for kernel in message_pack::read(note)?.get("amdhsa.kernels")?.items() {
                kernels.insert(kernel.get(".name")?.text()?.to_vec(), parameter_sizes(kernel)?);
            }
        }
    }
    Some(kernels)
}

/// HIP supplies the hidden ones by itself.
fn parameter_sizes(kernel: &Value) -> Option<Vec<usize>> {
    let is_hidden = |parameter: &&Value| {
        parameter.get(".value_kind").and_then(Value::text).is_some_and(|kind| kind.starts_with(b"hidden_"))
    };
    let parameters = kernel.get(".args").map(Value::items).unwrap_or_default();
    parameters.iter().filter(|it| !is_hidden(it)).map(|parameter| parameter.get(".size")?.number()).collect()
}

fn part(bytes: &[u8], at: usize, size: usize) -> Option<&[u8]> {
    bytes.get(at..)?.get(..size)
}

fn number<const SIZE: usize>(bytes: &[u8], at: usize) -> Option<usize> {
    let mut word = [0; 8];
    word[..SIZE].copy_from_slice(part(bytes, at, SIZE)?);
    Some(usize::from_le_bytes(word))
}

fn code_objects(image: &[u8]) -> Option<Vec<CodeObject<'_>>> {
    let Some(header) = image.strip_prefix(BUNDLE) else {
        return Some(vec![CodeObject { target_id: "", elf: image }]);
    };
    let (mut entry, mut objects) = (header.get(8..)?, Vec::new());
    for _ in 0..number::<8>(header, 0)? {
        let id = str::from_utf8(part(entry, 24, number::<8>(entry, 16)?)?).ok()?;
        if let Some((_, target_id)) = id.split_once("-amdhsa-") {
            let elf = part(image, number::<8>(entry, 0)?, number::<8>(entry, 8)?)?;
            objects.push(CodeObject { target_id: target_id.trim_start_matches('-'), elf });
        }
        entry = &entry[24 + id.len()..];
    }
    Some(objects)
}

/// A linker that works in parts writes a note for each.
fn metadata_notes(elf: &[u8]) -> Option<Vec<&[u8]>> {
    let mut found = Vec::new();
    let headers = elf.starts_with(b"\x7fELF").then(|| elf.get(number::<8>(elf, 32)?..))??;
    for index in 0..number::<2>(elf, 56)? {
        let header = headers.get(index * number::<2>(elf, 54)?..)?;
        if number::<4>(header, 0)? != PT_NOTE {
            continue;
        }
        let mut notes = part(elf, number::<8>(header, 8)?, number::<8>(header, 32)?)?;
        while !notes.is_empty() {
            let (start, size) = (12 + number::<4>(notes, 0)?.next_multiple_of(4), number::<4>(notes, 4)?);
            if number::<4>(notes, 8)? == NT_AMDGPU_METADATA {
                found.push(part(notes, start, size)?);
            }
            notes = notes.get(start + size.next_multiple_of(4)..).unwrap_or_default();
        }
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(text: &str) -> Vec<u8> {
        [&[0xa0 | text.len() as u8], text.as_bytes()].concat()
    }

    fn note(kernel: &str, size: u8) -> Vec<u8> {
        let parameter =
            |kind| [vec![0x82], text(".size"), vec![size], text(".value_kind"), text(kind)].concat();
        let head = [
            vec![0x81],
            text("amdhsa.kernels"),
            vec![0x91, 0x82],
            text(".name"),
            text(kernel),
            text(".args"),
        ];
        let mut map = [head.concat(), vec![0x92], parameter("by_value"), parameter("hidden_none")].concat();
        let header = [7, map.len() as u32, 32].map(u32::to_le_bytes).concat();
        map.resize(map.len().next_multiple_of(4), 0);
        [&header, &b"AMDGPU\0\0"[..], &map].concat()
    }

    fn elf(notes: &[u8]) -> Vec<u8> {
        let mut words = [0usize; 15];
        (words[0], words[4], words[6], words[7]) = (0x464c_457f, 64, 56 << 48, 1);
        (words[8], words[9], words[12]) = (PT_NOTE, 120, notes.len());
        [&words.map(usize::to_le_bytes).concat(), notes].concat()
    }

    fn bundle() -> Vec<u8> {
        let entries = [
            ("host-x86_64-unknown-linux--", vec![]),
            ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+", elf(&[note("one", 4), note("two", 8)].concat())),
            ("hipv4-amdgcn-amd-amdhsa--gfx942", elf(&note("one", 12))),
        ];
        let (mut header, mut body) = ([BUNDLE, &3usize.to_le_bytes()].concat(), Vec::new());
        for (id, code) in entries {
            header.extend([256 + body.len(), code.len(), id.len()].map(usize::to_le_bytes).concat());
            header.extend(id.bytes());
            body.extend(code);
        }
        header.resize(256, 0);
        [header, body].concat()
    }

    #[test]
    fn parameters_come_from_every_note_of_the_gpus_own_code() {
        let sizes = |gpu, kernel: &str| kernels(&bundle(), gpu).unwrap().remove(kernel.as_bytes());
        assert_eq!(sizes("gfx90a:sramecc+:xnack+", "one"), Some(vec![4]));
        assert_eq!(sizes("gfx90a:sramecc+:xnack+", "two"), Some(vec![8]));
        assert_eq!([sizes("gfx942:xnack-", "one"), sizes("gfx942", "two")], [Some(vec![12]), None]);
        assert_eq!(contents(&bundle()), ["code for gfx90a:xnack+", "code for gfx942"]);
        assert!(!suits("gfx90a:xnack+", "gfx90a:xnack-") && kernels(b"CCOB", "gfx942").is_none());
    }

    #[test]
    fn no_damage_makes_it_panic() {
        let whole = bundle();
        for at in 0..whole.len() {
            assert!(kernels(&whole[..at], "gfx942").is_none(), "cut at {at}");
            for byte in [0, 1, 0x7f, 0x91, 0xc6, 0xdd, 0xdf, 0xff] {
                let mut damaged = whole.clone();
                damaged[at] = byte;
                assert!(kernels(&damaged, "gfx1100").is_none_or(|found| found.len() <= 3));
            }
        }
    }
}

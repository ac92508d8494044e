//! The finished device images in a program, a shared library or a linked object, as the SYCL runtime sees them.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use object::elf::{R_X86_64_64, R_X86_64_RELATIVE};
use object::read::elf::ElfFile64;
use object::{
    LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionKind,
};

use super::device_code;
use super::properties::{Properties, Value, set};
use crate::plan::target::Target;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// The runtime's name for the target, such as `nvptx64`.
    pub target: String,
    pub code: Vec<u8>,
    pub entry_points: Vec<String>,
    pub properties: Properties,
}

impl Image {
    /// As `-fsycl-targets` names them. One of NVIDIA's or AMD's containers may serve several.
    pub fn targets(&self) -> Vec<String> {
        if let Some(Value::Bits { bytes, .. }) = self.properties.get(set::REQUIREMENTS, "compile_target") {
            return vec![bytes.to_str_lossy().into_owned()];
        }
        let architectures =
            device_code::architectures(&device_code::decompress(&self.code).unwrap_or_default());
        let Some(target) = Target::from_name(&self.target).filter(|_| !architectures.is_empty()) else {
            return vec![self.target.clone()];
        };
        architectures.iter().map(|arch| Target::new(&target.triple, Some(arch)).to_string()).collect()
    }
}

/// A descriptor starts with its version in two bytes, then this kind.
const SYCL_KIND: u8 = 4;

pub fn read(bytes: &[u8]) -> Result<Vec<Image>> {
    let file = ElfFile64::<LittleEndian>::parse(bytes)?;
    // A table locates each image's code, and an object may have one for each target. Nothing exported
    // leads to the descriptors, so look for their first bytes, and accept those that point at listed code.
    let mut rows = Vec::new();
    for table in file.sections().filter(|section| section.name() == Ok(".tgtimg")) {
        rows.extend(
            (0..table.data()?.len() as u64 / 16).map(|row| address(&file, &table).wrapping_add(16 * row)),
        );
    }
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let memory = Memory::load(&file)?;
    let listed: HashSet<u64> = rows.into_iter().filter_map(|row| memory.word(row)).collect();
    let mut images = Vec::new();
    for &(start, data) in &memory.sections {
        // Version 3 dropped two pointers that came before the code's.
        for (version, code_field) in [(2, 48), (3, 32)] {
            for offset in data.find_iter(&[version, 0, SYCL_KIND]) {
                let descriptor = start.wrapping_add(offset as u64);
                let code = descriptor.wrapping_add(code_field);
                if memory.word(code).is_some_and(|code| code != 0 && listed.contains(&code)) {
                    images.push(memory.image(descriptor, code).context("a device image is damaged")?);
                }
            }
        }
    }
    // OpenMP has such tables too, and registers them by another function.
    let registers = || {
        file.symbols()
            .chain(file.dynamic_symbols())
            .any(|symbol| symbol.name().is_ok_and(|name| name.starts_with("__sycl_register_lib")))
    };
    ensure!(!images.is_empty() || !registers(), "its device images have an unknown form");
    Ok(images)
}

/// The file's data as it would be if loaded at address 0.
struct Memory<'a> {
    sections: Vec<(u64, &'a [u8])>,
    relocated: HashMap<u64, u64>,
}

/// An object's sections have no addresses yet, so their places in the file serve.
fn address<'a>(file: &ElfFile64<'a, LittleEndian>, section: &impl ObjectSection<'a>) -> u64 {
    match file.kind() {
        ObjectKind::Relocatable => section.file_range().map_or(0, |(start, _)| start),
        _ => section.address(),
    }
}

/// What the linker would store at each pointer in an object.
fn pointers_in_object(file: &ElfFile64<LittleEndian>) -> Vec<(u64, u64)> {
    let value = |relocation: object::Relocation| {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        let symbol = file.symbol_by_index(index).ok()?;
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let start = address(file, &section).wrapping_add(symbol.address());
        (relocation.flags() == RelocationFlags::Elf { r_type: R_X86_64_64 })
            .then(|| start.wrapping_add_signed(relocation.addend()))
    };
    let mut pointers = Vec::new();
    if file.kind() == ObjectKind::Relocatable {
        for section in file.sections() {
            let start = address(file, &section);
            let relocations = section.relocations();
            pointers.extend(
                relocations.filter_map(|(at, relocation)| Some((start.wrapping_add(at), value(relocation)?))),
            );
        }
    }
    pointers
}

impl<'a> Memory<'a> {
    fn load(file: &ElfFile64<'a, LittleEndian>) -> Result<Self> {
        let data = file.sections().filter(|s| address(file, s) != 0 && s.kind() != SectionKind::Text);
        let sections = data.map(|s| Ok((address(file, &s), s.data()?))).collect::<Result<_>>()?;
        let relative = RelocationFlags::Elf { r_type: R_X86_64_RELATIVE };
        let relocations = file.dynamic_relocations().into_iter().flatten();
        let relocated = relocations
            .filter(|(_, relocation)| relocation.flags() == relative && !relocation.has_implicit_addend())
            .map(|(address, relocation)| (address, relocation.addend() as u64));
        Ok(Self { sections, relocated: relocated.chain(pointers_in_object(file)).collect() })
    }

    fn from(&self, address: u64) -> Option<&'a [u8]> {
        self.sections.iter().find_map(|&(start, data)| {
            data.get(address.checked_sub(start)? as usize..).filter(|rest| !rest.is_empty())
        })
    }

    fn word(&self, address: u64) -> Option<u64> {
        let stored = || Some(u64::from_le_bytes(*self.from(address)?.first_chunk()?));
        self.relocated.get(&address).copied().or_else(stored)
    }

    fn field(&self, record: u64, offset: u64) -> Option<u64> {
        self.word(record.checked_add(offset)?)
    }

    fn string(&self, record: u64, offset: u64) -> Option<String> {
        let text = self.from(self.field(record, offset)?)?.split_once_str("\0")?.0;
        Some(text.to_str_lossy().into_owned())
    }

    /// The records between the two pointers at `offset`.
    fn array(&self, record: u64, offset: u64, size: usize) -> Option<impl Iterator<Item = u64>> {
        Some((self.field(record, offset)?..self.field(record, offset + 8)?).step_by(size))
    }

    fn image(&self, descriptor: u64, code: u64) -> Option<Image> {
        let (start, end) = (self.field(code, 0)?, self.field(code, 8)?);
        let mut properties = Properties::default();
        for set in self.array(code, 32, 24)? {
            let entries = properties.open(&self.string(set, 0)?);
            for property in self.array(set, 8, 32)? {
                let size = self.field(property, 24)?;
                let value = match self.field(property, 16)? as u32 {
                    1 => Value::Number(size as u32),
                    _ => Value::from_stored(self.from(self.field(property, 8)?)?.get(..size as usize)?)?,
                };
                entries.push((self.string(property, 0)?, value));
            }
        }
        // An entry of `--offload-new-driver` has 56 bytes, and its name at 24. Any other has 32, and zero there.
        let first = self.array(code, 16, 32)?.next();
        let (size, name) =
            if first.and_then(|entry| self.field(entry, 24)).unwrap_or(0) == 0 { (32, 8) } else { (56, 24) };
        Some(Image {
            target: self.string(descriptor, 8)?,
            code: self.from(start)?.get(..end.checked_sub(start)? as usize)?.to_vec(),
            entry_points: self
                .array(code, 16, size)?
                .map(|entry| self.string(entry, name).filter(|name| !name.is_empty()))
                .collect::<Option<_>>()?,
            properties,
        })
    }
}

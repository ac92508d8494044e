//! Reads the MessagePack note in which AMD's code object describes its kernels.

use anyhow::Result;
use object::LittleEndian;
use object::read::elf::{ElfFile64, ProgramHeader};
use rmpv::Value;

use super::{Resources, Spills};
use crate::formats::device_code;

pub fn read(bundle: &[u8], kernels: &[String]) -> Result<Vec<Resources>> {
    let mut found = Vec::new();
    for (architecture, code) in device_code::code_objects(bundle) {
        found.extend(in_code_object(code, &format!("amd_gpu_{architecture}"))?);
    }
    found.retain(|resources| kernels.contains(&resources.kernel));
    Ok(found)
}

fn in_code_object(code: &[u8], target: &str) -> Result<Vec<Resources>> {
    let file = ElfFile64::<LittleEndian>::parse(code)?;
    let mut found = Vec::new();
    for segment in file.elf_program_headers() {
        let Some(mut notes) = segment.notes(LittleEndian, code)? else { continue };
        while let Some(note) = notes.next()? {
            if note.name() == b"AMDGPU" {
                let metadata = rmpv::decode::read_value(&mut note.desc())?;
                let described = metadata["amdhsa.kernels"].as_array().into_iter().flatten();
                found.extend(described.filter_map(|kernel| resources(kernel, target)));
            }
        }
    }
    Ok(found)
}

fn resources(kernel: &Value, target: &str) -> Option<Resources> {
    let number = |key: &str| kernel[key].as_u64();
    let spills = number(".vgpr_spill_count").zip(number(".sgpr_spill_count"));
    Some(Resources {
        kernel: kernel[".name"].as_str()?.into(),
        target: target.into(),
        registers: number(".vgpr_count")?,
        scalar_registers: number(".sgpr_count"),
        spills: spills.map(|(vector_registers, scalar_registers)| Spills::Registers {
            vector_registers,
            scalar_registers,
        }),
        scratch_bytes: number(".private_segment_fixed_size")?,
        local_bytes: number(".group_segment_fixed_size")?,
    })
}

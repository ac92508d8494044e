//! What a device image says that it was built for, and the PTX of our own kernels.

use super::names::error::{NO_BINARY_FOR_GPU, UNSUPPORTED_PTX_VERSION};
use super::{Device, driver_version};

/// Such as "machine code for sm_80" and "PTX 8.8 for sm_80". Empty unless it is a fat binary.
pub fn contents(image: &[u8]) -> Vec<String> {
    fat_binary_entries(image).unwrap_or_default()
}

/// What to do about an image that failed to load with the error `code`.
pub fn cure(device: &Device, _image: &[u8], code: u32) -> Option<String> {
    let gpu = device.architecture();
    match code {
        NO_BINARY_FOR_GPU => Some(format!("The GPU needs a build for {gpu} or an older architecture.")),
        UNSUPPORTED_PTX_VERSION => Some(format!(
            "The driver compiles PTX only up to that of {}, so the GPU needs a build for {gpu} or a newer driver.",
            driver_version().unwrap_or_default()
        )),
        _ => None,
    }
}

/// An image with a kernel `sycl_fill_SIZE` for each of these sizes of words.
pub fn fill_kernels(sizes: &[usize]) -> Option<String> {
    // Any driver can compile this version, for any GPU.
    const HEAD: &str = ".version 6.0\n.target sm_50\n.address_size 64\n";
    let kernel = |size: &usize| {
        let (register, word) = match size {
            16 => (".v2 .b64", ".v2.b64"),
            8 => (".b64", ".b64"),
            4 => (".b32", ".b32"),
            _ => (".b16", ".u8"),
        };
        include_str!("fill.ptx")
            .replace("SIZE", &size.to_string())
            .replace("REGISTER", register)
            .replace("WORD", word)
    };
    Some(HEAD.to_owned() + &String::from_iter(sizes.iter().map(kernel)))
}

/// NVIDIA does not document the format, so this serves only messages. A test compares it with `cuobjdump`.
fn fat_binary_entries(image: &[u8]) -> Option<Vec<String>> {
    const MAGIC: usize = 0xba55_ed50;
    const PTX: usize = 1;
    let number = |bytes: &[u8], at: usize, size: usize| {
        Some(bytes.get(at..at + size)?.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
    };
    if number(image, 0, 4)? != MAGIC {
        return None;
    }
    let mut rest = image.get(number(image, 6, 2)?..)?.get(..number(image, 8, 8)?)?;
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let (minor, major, architecture) = (number(rest, 24, 2)?, number(rest, 26, 2)?, number(rest, 28, 4)?);
        entries.push(match number(rest, 0, 2)? {
            PTX => format!("PTX {major}.{minor} for sm_{architecture}"),
            _ => format!("machine code for sm_{architecture}"),
        });
        let header_size = number(rest, 4, 4).filter(|&size| size > 0)?;
        rest = rest.get(header_size..)?.get(number(rest, 8, 8)?..)?;
    }
    Some(entries)
}

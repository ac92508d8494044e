//! A device image as CUDA takes it, and what it says that it was built for.

use std::ffi::CStr;
use std::sync::Arc;

use super::Gpu;

/// The position of the image for a GPU, given the target of each. All architectures share one fat binary,
/// in which CUDA chooses, so the GPU does not matter here.
pub fn select_binary<'a>(_gpu: &Gpu, mut targets: impl Iterator<Item = &'a CStr>) -> Option<usize> {
    targets.position(|target| target == c"nvptx64")
}

/// A fat binary, a cubin or PTX.
#[derive(Clone)]
pub struct Code(Arc<[u8]>);

impl Code {
    /// # Safety
    ///
    /// The image must be whole. CUDA takes no length, and trusts the sizes in its headers.
    pub unsafe fn new(image: &[u8]) -> Self {
        // CUDA reads PTX up to a NUL.
        Self([image, &[0]].concat().into())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0[..self.0.len() - 1]
    }

    pub(super) fn as_ptr(&self) -> *const u8 {
        self.0.as_ptr()
    }

    /// Such as "machine code for sm_80" and "PTX 8.8 for sm_80". Empty unless it is a fat binary.
    pub(super) fn contents(&self) -> Vec<String> {
        fat_binary_entries(self.bytes()).unwrap_or_default()
    }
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

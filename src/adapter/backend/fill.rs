//! A kernel of our own for the fills that the driver has no operation for.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Mutex;

use super::{Code, Function, Gpu, Launch, Module, Stream};
use crate::types::{ArgumentList, Error, Grouping, Result, Shape, Span, lock};
use crate::vendor;

/// The sizes of the words that it can write.
const WORDS: [usize; 4] = [16, 8, 4, 1];
const LONGEST_PATTERN: usize = 256;
const BLOCK: usize = 256;

/// By the GPU's index, one for each of [`WORDS`].
static KERNELS: Mutex<BTreeMap<usize, Option<Vec<Function>>>> = Mutex::new(BTreeMap::new());

fn load(gpu: &'static Gpu) -> Result<Vec<Function>> {
    let source = vendor::fill_kernels(&WORDS).ok_or(Error::Unsupported)?;
    // SAFETY: it is a whole image.
    let code = unsafe { Code::new(source.as_bytes()) };
    let module = Module::load(gpu, &code, &mut String::new())?;
    let name = |size| CString::new(format!("sycl_fill_{size}")).unwrap_or_default();
    WORDS.iter().map(|size| module.function(&name(size))?.ok_or(Error::NoSuchKernel)).collect()
}

impl Stream {
    /// Fills memory that kernels can reach, whose size is a multiple of the pattern's. Gives whether it could.
    pub fn fill_by_kernel(&self, to: Span, pattern: &[u8]) -> Result<bool> {
        let fits = |size: usize| {
            (to.address() | to.size()).is_multiple_of(size)
                && (pattern.len().is_multiple_of(size) || size.is_multiple_of(pattern.len()))
        };
        let choice = WORDS.into_iter().position(fits).unwrap_or_default();
        let (size, words) = (WORDS[choice], to.size() / WORDS[choice]);
        let Some(groups) =
            i32::try_from(words.div_ceil(BLOCK)).ok().filter(|_| pattern.len() <= LONGEST_PATTERN)
        else {
            return Ok(false);
        };
        // A container may lack the driver's compiler.
        let mut loaded = lock(&KERNELS);
        let Some(kernels) = loaded.entry(self.gpu.index).or_insert_with(|| load(self.gpu).ok()) else {
            return Ok(false);
        };
        let mut arguments = ArgumentList::default();
        for (index, number) in [to.address(), words, pattern.len().div_ceil(size)].into_iter().enumerate() {
            arguments.set(index, &number.to_ne_bytes());
        }
        arguments.set(3, &Vec::from_iter(pattern.iter().copied().cycle().take(LONGEST_PATTERN)));
        let shape = Shape { grid: [groups as u32, 1, 1], block: [BLOCK as u32, 1, 1] };
        // SAFETY: the kernel writes that many words from that address, which is the span.
        unsafe { Launch::new(&kernels[choice], &shape, 0, &mut arguments)?.start(self, &Grouping::default()) }
            .map(|()| true)
    }
}

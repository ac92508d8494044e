//! Clang's table of the source's lines: their number, and then the offset of each. A message about a header needs it
//! before the rest of the source is there, so it is replaced together with the text.
#![allow(unsafe_code)]

use std::{array, io, slice};

use crate::protocol::LINE_ENDS;
use crate::sys;

const WORDS: usize = LINE_ENDS + 2;

pub struct LineTable(usize);

fn words_for(text: &[u8]) -> impl Iterator<Item = u32> {
    let starts = (1..).zip(text).filter(|(_, byte)| **byte == b'\n').map(|(next, _)| next);
    [LINE_ENDS as u32 + 1, 0].into_iter().chain(starts)
}

impl LineTable {
    /// Fails unless clang has exactly one, and that is right for the text in every word.
    pub fn find(text: &[u8]) -> io::Result<Self> {
        let mut words = words_for(text);
        let start: [[u8; 4]; 16] = array::from_fn(|_| words.next().unwrap_or_default().to_ne_bytes());
        match sys::addresses_of(start.as_flattened())?[..] {
            [at] if at % 4 == 0 && Self(at).words().iter().copied().eq(words_for(text)) => Ok(Self(at)),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn words(&mut self) -> &mut [u32] {
        // SAFETY: a table that starts so has this length, and clang keeps it to its end.
        unsafe { slice::from_raw_parts_mut(self.0 as *mut u32, WORDS) }
    }

    pub fn describe(&mut self, text: &[u8]) {
        self.words().iter_mut().zip(words_for(text)).for_each(|(word, new)| *word = new);
    }
}

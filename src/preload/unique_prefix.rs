//! The one option that differs between the compiles of a snapshot. It has a fixed length, so it is overwritten in place.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::protocol::PREFIX_LENGTH;
use crate::sys::addresses_of;

/// It stays on the stack, where we do not look, so that we make no copy of our own.
type Prefix = [u8; PREFIX_LENGTH];

/// The addresses at which clang keeps it before it has read any text.
pub struct Copies(Vec<usize>);

fn read(file: &Path) -> io::Result<Prefix> {
    let mut prefix = Prefix::default();
    File::open(file)?.read_exact(&mut prefix)?;
    Ok(prefix)
}

impl Copies {
    pub fn find(prefix_file: &Path) -> io::Result<Self> {
        Ok(Self(addresses_of(&read(prefix_file)?)?))
    }

    /// Whether the text so far has left it alone. Otherwise it may be in a symbol or a constant already.
    pub fn are_still_all(&mut self, prefix_file: &Path) -> io::Result<bool> {
        let now = Self::find(prefix_file)?;
        let are_all = !now.0.is_empty() && now.0.iter().all(|at| self.0.contains(at));
        *self = now;
        Ok(are_all)
    }

    pub fn overwrite(&self, prefix_file: &Path) -> io::Result<()> {
        let prefix = read(prefix_file)?;
        for &at in &self.0 {
            // SAFETY: the old one was found there, in writable memory, and clang has not run since.
            unsafe { (at as *mut Prefix).write(prefix) };
        }
        Ok(())
    }
}

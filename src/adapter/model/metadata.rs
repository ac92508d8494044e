//! What the post-link says about an image's kernels and globals.

use std::collections::HashMap;
use std::ffi::{CStr, CString};

use super::geometry::{Abilities, Bounds};

#[derive(Default)]
pub struct Metadata {
    bounds: HashMap<Vec<u8>, Bounds>,
    /// The symbol of each device global, by its unique id.
    globals: HashMap<Vec<u8>, CString>,
}

impl Metadata {
    /// Takes an entry of `SYCL/program metadata`, whose key is `<subject>@<tag>`.
    pub fn add(&mut self, key: &[u8], value: &[u8]) {
        let Some(at) = key.iter().rposition(|&byte| byte == b'@') else { return };
        let (subject, tag) = (key[..at].to_vec(), &key[at + 1..]);
        let mut numbers = [1; 3];
        for (number, bytes) in numbers.iter_mut().zip(value.as_chunks().0) {
            *number = u32::from_le_bytes(*bytes) as usize;
        }
        if tag == b"global_id_mapping" {
            self.globals.insert(subject, CString::new(value).unwrap_or_default());
            return;
        }
        let bounds = self.bounds.entry(subject).or_default();
        match tag {
            b"reqd_work_group_size" => bounds.required = Some(numbers),
            b"max_work_group_size" => bounds.largest = Some(numbers),
            b"max_linear_work_group_size" => bounds.largest_total = Some(numbers[0]),
            b"reqd_sub_group_size" => bounds.sub_group = Some(numbers[0]),
            b"range_abilities" => bounds.abilities = Abilities(numbers[0]),
            _ => {}
        }
    }

    /// The symbol of a device global. An id that the metadata does not list is taken as the symbol.
    pub(super) fn symbol<'a>(&'a self, id: &'a CStr) -> &'a CStr {
        self.globals.get(id.to_bytes()).map_or(id, |symbol| symbol)
    }

    pub(super) fn bounds(&self, kernel: &CStr) -> Bounds {
        self.bounds.get(kernel.to_bytes()).copied().unwrap_or_default()
    }
}

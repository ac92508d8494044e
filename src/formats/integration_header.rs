//! The header in which a device pass describes its kernels to the host pass.

use std::collections::BTreeMap;

/// Each kernel's mangled name, with the kind, size and offset of each of its parameters.
pub fn parameters(header: &str) -> BTreeMap<&str, Vec<&str>> {
    let mut kernels = BTreeMap::new();
    let mut lines = header.lines().map(str::trim).peekable();
    while let Some(line) = lines.next() {
        if let Some(name) = line.strip_prefix("//--- ") {
            let rows = std::iter::from_fn(|| lines.next_if(|line| line.starts_with('{')));
            kernels.insert(name, rows.collect());
        }
    }
    kernels
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_belong_to_the_kernel_above_them() {
        let header = "= {\n  //--- _ZTS1A\n  { p, 8, 0 },\n\n  //--- _ZTS1B\n\n  { invalid },\n};";
        let expected = [("_ZTS1A", vec!["{ p, 8, 0 },"]), ("_ZTS1B", vec![])];
        assert_eq!(super::parameters(header), expected.into());
    }
}

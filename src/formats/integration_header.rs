//! The header in which a device compile describes its kernels to the host compile.

use std::collections::{BTreeMap, HashSet};

use bstr::ByteSlice;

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

/// Corrects what the front end writes. `None` if nothing is wrong.
pub fn repaired(header: &[u8]) -> Option<Vec<u8>> {
    with_escaped_file_names(&with_qualified_names(header)).filter(|repaired| repaired != header)
}

/// The front end names a global class without `::`, but inside `sycl::detail`, where `kernel` or `access` is SYCL's.
fn with_qualified_names(header: &[u8]) -> Vec<u8> {
    const START: &str = "template <> struct KernelInfo<";
    let declared = HashSet::<&[u8]>::from_iter(header.lines().filter_map(|line| {
        let (keyword, name) = line.strip_suffix(b";")?.split_once_str(" ")?;
        matches!(keyword, b"class" | b"struct" | b"union").then_some(name)
    }));
    let qualify = |line: &[u8]| match line.strip_prefix(START.as_bytes()) {
        Some(rest) if rest.strip_suffix(b"> {\n").is_some_and(|name| declared.contains(name)) => {
            [START.as_bytes(), b"::", rest].concat()
        }
        _ => line.to_vec(),
    };
    header.lines_with_terminator().flat_map(qualify).collect()
}

/// The front end puts a kernel's file name between quotes as it is.
fn with_escaped_file_names(header: &[u8]) -> Option<Vec<u8>> {
    const START: &str = "getFileName() {\n#ifndef NDEBUG\n    return \"";
    const END: &str = "\";\n#else";
    let mut parts = header.split_str(START);
    let mut escaped = parts.next()?.to_vec();
    for part in parts {
        let (name, rest) = part.split_once_str(END)?;
        let is_plain = |byte: u8| !b"\"\\\n".contains(&byte) && (byte.is_ascii() || name.is_utf8());
        let name = name
            .iter()
            .flat_map(|&byte| if is_plain(byte) { vec![byte] } else { format!("\\{byte:03o}").into_bytes() });
        escaped.extend(START.bytes().chain(name).chain(END.bytes()).chain(rest.iter().copied()));
    }
    Some(escaped)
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

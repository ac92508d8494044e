//! The header in which a device compile describes its kernels to the host compile.

use std::collections::BTreeMap;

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

/// The front end puts a kernel's file name between quotes as it is. `None` if every name is fine so.
pub fn with_escaped_file_names(header: &[u8]) -> Option<Vec<u8>> {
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
    (escaped != header).then_some(escaped)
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

//! Which files a compile included, as its `-dependency-dot` says.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::plan::cc1::Cc1;

/// Whether this is what a compile calls one of the files that we give it.
pub fn is_generated(path: &Path) -> bool {
    path.ends_with("<stdin>")
        || path.to_str().is_some_and(|name| name.starts_with("/sycl-") && !name[1..].contains('/'))
}

/// The real ones. An include that a guard made empty counts.
pub fn included_files(graph: &[u8], cc1: &Cc1) -> Result<Vec<PathBuf>> {
    let system_root = cc1.value("-isysroot").unwrap_or(OsStr::new("/")).as_bytes();
    let mut files = Vec::new();
    for line in graph.lines().map(<[u8]>::trim_ascii) {
        let label = line.split_once_str("label=\"").and_then(|(_, label)| label.strip_suffix(b"\"];"));
        let Some(label) = label else { continue };
        let mut escaped = label.iter().copied();
        let unescape =
            || escaped.next().and_then(|byte| if byte == b'\\' { escaped.next() } else { Some(byte) });
        let label: Vec<u8> = std::iter::from_fn(unescape).collect();
        // Clang cuts the system root off a label, so it may mean either.
        let meanings =
            [[system_root, &label].concat(), label].map(|path| PathBuf::from(OsStr::from_bytes(&path)));
        let real = Vec::from_iter(meanings.iter().filter(|path| path.is_file()).cloned());
        ensure!(
            !real.is_empty() || meanings.iter().any(|path| is_generated(path)),
            "'{}' is not a file",
            meanings[1].display()
        );
        files.extend(real);
    }
    Ok(files)
}

//! Which files a compile included, as its `-dependency-dot` says.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::frontend::Frontend;

pub struct IncludeGraph {
    /// The real ones.
    pub files: Vec<PathBuf>,
    /// Each includer and header. An include that a guard made empty counts.
    edges: Vec<(PathBuf, PathBuf)>,
}

/// Whether this is what a compile calls one of the files that we give it.
pub fn is_generated(path: &Path) -> bool {
    path.ends_with("<stdin>")
        || path.to_str().is_some_and(|name| name.starts_with("/sycl-") && !name[1..].contains('/'))
}

/// Clang lists a file under only one of its names.
fn is_same(first: &Path, second: &Path) -> bool {
    first == second
        || fs::canonicalize(first).is_ok_and(|real| fs::canonicalize(second).is_ok_and(|other| other == real))
}

impl IncludeGraph {
    pub fn parse(text: &[u8], frontend: &Frontend) -> Result<Self> {
        let system_root = frontend.value("-isysroot").unwrap_or(OsStr::new("/")).as_bytes();
        let (mut graph, mut nodes) = (Self { files: Vec::new(), edges: Vec::new() }, HashMap::new());
        for line in text.lines().map(<[u8]>::trim_ascii) {
            if let Some((node, rest)) = line.split_once_str(" [")
                && let Some(label) =
                    rest.split_once_str("label=\"").and_then(|(_, label)| label.strip_suffix(b"\"];"))
            {
                let mut escaped = label.iter().copied();
                let unescape = || {
                    escaped.next().and_then(|byte| if byte == b'\\' { escaped.next() } else { Some(byte) })
                };
                let label: Vec<u8> = std::iter::from_fn(unescape).collect();
                // Clang cuts the system root off a label, so it may mean either.
                let meanings = [[system_root, &label].concat(), label]
                    .map(|path| PathBuf::from(OsStr::from_bytes(&path)));
                let real = Vec::from_iter(meanings.iter().filter(|path| path.is_file()).cloned());
                ensure!(
                    !real.is_empty() || meanings.iter().any(|path| is_generated(path)),
                    "'{}' is not a file",
                    meanings[1].display()
                );
                graph.files.extend(real.iter().cloned());
                nodes.insert(node, real);
            } else if let Some((from, to)) =
                line.strip_suffix(b";").and_then(|edge| edge.split_once_str(" -> "))
            {
                let files = |node| nodes.get(node).into_iter().flatten();
                graph
                    .edges
                    .extend(files(from).flat_map(|from| files(to).map(|to| (from.clone(), to.clone()))));
            }
        }
        Ok(graph)
    }

    pub fn has_file(&self, file: &Path) -> bool {
        self.files.iter().any(|other| is_same(other, file))
    }

    pub fn has_edge(&self, includer: &Path, header: &Path) -> bool {
        let is_named = |(_, to): &&(PathBuf, PathBuf)| to.file_name() == header.file_name();
        self.edges.iter().filter(is_named).any(|(from, to)| is_same(from, includer) && is_same(to, header))
    }
}

//! Reads the preprocessor's output a line at a time, since it may be tens of megabytes.

use std::ffi::OsString;
use std::fs::File;
use std::io::BufReader;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use bstr::io::BufReadExt;

use super::lexer::Spliced;

pub struct Line<'a> {
    pub text: &'a [u8],
    /// As its line marker spells it.
    pub file: &'a [u8],
    pub number: u64,
    pub is_toolchains: bool,
    pub is_system: bool,
}

impl Line<'_> {
    /// A marker escapes a backslash or a quote, and gives other bytes than printable ASCII in octal.
    pub fn path(&self) -> PathBuf {
        let (mut path, mut rest) = (Vec::new(), self.file);
        while !rest.is_empty() {
            let (byte, length) = match *rest {
                [b'\\', a @ b'0'..=b'3', b, c, ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
                [b'\\', escaped, ..] => (escaped, 2),
                _ => (rest[0], 1),
            };
            path.push(byte);
            rest = &rest[length..];
        }
        OsString::from_vec(path).into()
    }

    /// Device code starts from a name in `sycl::`, or from one of a few attributes.
    pub fn may_start_device_code(&self) -> bool {
        const WORDS: [&str; 4] = ["sycl", "device_indirectly_callable", "device_kernel", "opencl_kernel"];
        !self.is_toolchains
            && !self.text.starts_with(b"#define")
            && WORDS.iter().any(|word| self.text.contains_str(word))
    }
}

/// Whether inline assembly in the preprocessor's output may make the assembler read a file.
pub fn assembly_may_read_files(output: &[u8]) -> bool {
    let (output, mut assembly) = (Spliced::new(output), None::<Vec<u8>>);
    let mut is_marker = false;
    output.tokens().any(|token| {
        is_marker = token.starts_directive() || is_marker && !token.starts_line;
        match (token.text, &mut assembly) {
            _ if is_marker => {}
            (b"asm" | b"__asm" | b"__asm__", _) => assembly = Some(Vec::new()),
            (b":" | b";", Some(text)) => {
                let text = std::mem::take(text)
                    .to_ascii_lowercase()
                    .replace("\\n", " ")
                    .replace("\\t", " ")
                    .replace("\\\"", " ");
                assembly = None;
                // An escape, or a macro of the assembler's own, could spell anything.
                return text.contains_str(".inc") || text.contains(&b'\\');
            }
            ([.., b'"'], Some(text)) => text.extend(
                token
                    .text
                    .splitn_str(2, "\"")
                    .last()
                    .unwrap_or_default()
                    .split_last()
                    .map_or(&[][..], |(_, body)| body),
            ),
            _ => {}
        }
        false
    })
}

/// The first thing that `look` finds in a line. It sees a line marker as an empty line, and no other.
pub fn find<T>(
    output: &Path,
    toolchain: &Path,
    mut look: impl FnMut(Line) -> Option<T>,
) -> Result<Option<T>> {
    let (mut file, mut number, mut is_system, mut found) = (Vec::new(), 0u64, false, None);
    BufReader::new(File::open(output)?).for_byte_line(|text| {
        number = number.wrapping_add(1);
        if let Some(marker) = text.strip_prefix(b"# ") {
            let (next, rest) = marker.split_once_str(" \"").unwrap_or_default();
            number = next.to_str_lossy().parse::<u64>().unwrap_or_default().wrapping_sub(1);
            file = rest.rsplit_once_str("\"").unwrap_or_default().0.to_vec();
            is_system = marker.rsplit_str("\"").next().is_some_and(|flags| flags.contains(&b'3'));
        }
        if !text.trim_ascii().is_empty() {
            let text = if text.starts_with(b"# ") { b"" } else { text };
            let is_toolchains = file.starts_with(toolchain.as_os_str().as_encoded_bytes());
            found = look(Line { text, file: &file, number, is_toolchains, is_system });
        }
        Ok(found.is_none())
    })?;
    Ok(found)
}

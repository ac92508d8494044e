//! Reads the preprocessor's output a line at a time, since it may be tens of megabytes.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use bstr::io::BufReadExt;

use super::lexer::Spliced;

pub struct Line<'a> {
    pub text: &'a [u8],
    /// As its line marker spells it.
    pub file: &'a [u8],
    pub is_toolchains: bool,
    pub is_system: bool,
}

impl Line<'_> {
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
    let (mut file, mut is_system, mut found) = (Vec::new(), false, None);
    BufReader::new(File::open(output)?).for_byte_line(|text| {
        if let Some(marker) = text.strip_prefix(b"# ") {
            file = marker.split_str("\"").nth(1).unwrap_or_default().to_vec();
            is_system = marker.rsplit_str("\"").next().is_some_and(|flags| flags.contains(&b'3'));
        }
        if !text.trim_ascii().is_empty() {
            let text = if text.starts_with(b"# ") { b"" } else { text };
            let is_toolchains = file.starts_with(toolchain.as_os_str().as_encoded_bytes());
            found = look(Line { text, file: &file, is_toolchains, is_system });
        }
        Ok(found.is_none())
    })?;
    Ok(found)
}

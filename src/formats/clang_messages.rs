//! The warnings and errors that clang prints.

use std::path::Path;

use bstr::ByteSlice;

/// The file that one of clang's messages is about.
pub fn place_of(message: &[u8]) -> Option<&Path> {
    let end =
        [": warning: ", ": error: ", ": fatal error: "].iter().filter_map(|kind| message.find(kind)).min()?;
    message[..end].rsplitn_str(3, ":").nth(2)?.to_path().ok()
}

/// The same, if the message says that a poisoned name was used.
pub fn poisoned_place(message: &[u8]) -> Option<&Path> {
    place_of(message).filter(|_| message.ends_with(b": error: attempt to use a poisoned identifier"))
}

/// The first line of each warning and error that clang has printed.
pub fn first_lines(said: &[u8]) -> impl Iterator<Item = &[u8]> {
    said.lines().filter(|line| line.contains_str("warning: ") || line.contains_str("error: "))
}

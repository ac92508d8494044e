//! Mends what clang writes into PTX and ptxas refuses.

use bstr::ByteSlice;

/// `debugs` is whether ptxas gets `-g`. Gives `None` if nothing is wrong.
pub fn mended(ptx: &[u8], debugs: bool) -> Option<Vec<u8>> {
    let mend = |line: &[u8]| {
        if line.starts_with(b"\t.file") {
            // It ends a source's name at an escaped quote, but reads an octal one.
            line.replace(r"\\", r"\134").replace(r#"\""#, r"\042")
        } else if line.starts_with(b".target") && !debugs {
            // The object was compiled with `-g`, and the link optimises.
            line.replace(", debug", "")
        } else {
            line.to_vec()
        }
    };
    let has_debug_information = ptx.contains_str("\n\t.file");
    has_debug_information.then(|| ptx.lines_with_terminator().flat_map(mend).collect())
}

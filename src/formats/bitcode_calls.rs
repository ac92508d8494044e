//! Removes the fast-math flags that only Intel's LLVM allows, on a call that returns a named struct of
//! floating-point numbers. libLLVM refuses a module that has one.

use super::bitcode::MAGIC;
use super::bitcode_tables::{ARRAY, MODULE_BLOCK, NAME, NAMED_STRUCT, TYPE_BLOCK, TYPE_COUNT};
use super::bitstream::{self, BLOCK_INFO};

const FUNCTION_BLOCK: u64 = 12;
const CALL: u64 = 34;
/// The bit of a call's convention which says that the flags follow.
const HAS_FLAGS: u64 = 1 << 17;

const INTEGER: u64 = 7;
const FUNCTION: u64 = 21;
const POINTER: u64 = 25;

/// Says of each type whether it is that of a function which may return such a struct.
fn suspect_signatures(bytes: &[u8]) -> Vec<bool> {
    #[derive(Clone, Copy, PartialEq)]
    enum Kind {
        NeverFloat,
        Suspect,
        SuspectSignature,
        Other,
    }
    let mut kinds = Vec::new();
    bitstream::read(bytes, &[MODULE_BLOCK, TYPE_BLOCK], |record| {
        let is = |id: &u64, kind| kinds.get(*id as usize) == Some(&kind);
        let kind = match record.values {
            _ if record.block.kind != TYPE_BLOCK => return,
            [TYPE_COUNT | NAME, ..] => return,
            [INTEGER | POINTER, ..] => Kind::NeverFloat,
            [NAMED_STRUCT, _, first, second, ..] if first == second && !is(first, Kind::NeverFloat) => {
                Kind::Suspect
            }
            [ARRAY, _, element] if is(element, Kind::Suspect) => Kind::Suspect,
            [FUNCTION, _, result, ..] if is(result, Kind::Suspect) => Kind::SuspectSignature,
            _ => Kind::Other,
        };
        kinds.push(kind);
    });
    kinds.into_iter().map(|kind| kind == Kind::SuspectSignature).collect()
}

/// No bit moves. What is not bitcode stays as it is.
pub fn drop_intels_flags(bytes: &mut Vec<u8>) {
    let signatures = if bytes.starts_with(MAGIC) { suspect_signatures(bytes) } else { Vec::new() };
    if !signatures.contains(&true) {
        return;
    }
    let mut edits = Vec::new();
    bitstream::read(bytes, &[MODULE_BLOCK, BLOCK_INFO, FUNCTION_BLOCK], |record| {
        if let (FUNCTION_BLOCK, Some(start)) = (record.block.kind, record.plain_start)
            && let &[CALL, attributes, convention, _flags, signature, ref rest @ ..] = record.values
            && convention & HAS_FLAGS != 0
            && signatures.get(signature as usize) == Some(&true)
        {
            edits
                .push((start..record.end, [&[attributes, convention ^ HAS_FLAGS, signature], rest].concat()));
        }
    });
    for (place, operands) in edits {
        bitstream::shorten_record(bytes, place, CALL, &operands);
    }
}

//! Passes that only make a GPU's kernels faster. Each says when it is sound, and `docs/tuning.md` says what it gains.

pub mod address_spaces;
pub mod alignment;
pub mod bfloat16;
pub mod captures;
pub mod copies;
pub mod divisions;
pub mod lanes;
mod liveness;
mod loops;
pub mod read_only;
mod registers;
pub mod unrolling;

use std::collections::HashSet;

use crate::ir::llvm::{Module, Opcode, TypeKind, Value};

const GENERIC: u32 = 0;
const GLOBAL: u32 = 1;
const LOCAL: u32 = 3;
/// In bytes.
const WIDEST_LOAD: u64 = 16;

/// The functions that the user lets the optimiser change.
fn optimised<'c>(module: &Module<'c>) -> Vec<Value<'c>> {
    module
        .functions()
        .filter(|function| !function.is_declaration() && !function.has_attribute("optnone"))
        .collect()
}

fn space_of(pointer: Value) -> Option<u32> {
    if let TypeKind::Pointer(space) = pointer.ty().kind() { Some(space) } else { None }
}

/// The values of which a pointer may be an offset or a cast.
fn origins(pointer: Value) -> Vec<Value> {
    let (mut pending, mut seen, mut origins) = (vec![pointer], HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        match value.opcode() {
            _ if !seen.insert(value) => {}
            Some(Opcode::GET_ELEMENT_PTR | Opcode::ADDRESS_SPACE_CAST) => pending.extend(value.operand(0)),
            Some(Opcode::SELECT) => pending.extend(value.operands().skip(1)),
            Some(Opcode::PHI) => pending.extend(value.operands()),
            _ => origins.push(value),
        }
    }
    origins
}

/// Whether a parameter is a struct that a kernel gets by value.
fn is_captured(function: Value, parameter: Value) -> bool {
    let position =
        function.parameters().iter().position(|it| *it == parameter).filter(|_| function.is_kernel());
    position.is_some_and(|at| function.parameter_has(at, "byval") || function.parameter_has(at, "byref"))
}

/// The copy of a number of bytes, unless it is volatile.
fn is_copy(call: Value) -> bool {
    call.calls("llvm.memcpy.p") && call.operand(3).and_then(Value::bits) == Some(0)
}

/// Whether nothing writes through a pointer or through its offsets, and none of them gets away.
fn is_only_read(pointer: Value) -> bool {
    pointer.users().into_iter().all(|user| match user.opcode() {
        Some(Opcode::GET_ELEMENT_PTR | Opcode::ADDRESS_SPACE_CAST) => is_only_read(user),
        _ => user.is_plain_load() || is_copy(user) && user.operand(0) != Some(pointer),
    })
}

/// A plain load from global memory.
fn is_global_load(load: Value) -> bool {
    load.is_plain_load() && load.operands().flat_map(origins).all(|it| space_of(it) == Some(GLOBAL))
}

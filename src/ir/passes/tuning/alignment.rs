//! Aligns arrays on the stack, so that neighbouring elements are loaded together. It is always sound.

use super::{WIDEST_LOAD, optimised};
use crate::ir::llvm::{Module, Opcode, Value};

pub fn apply(module: &Module) {
    let widest = WIDEST_LOAD as usize;
    for array in
        optimised(module).into_iter().flat_map(Value::instructions).filter(|it| it.is(Opcode::ALLOCA))
    {
        if array.alignment() < widest && array.pointee().is_some_and(|ty| module.size_of(ty) >= widest) {
            array.set_alignment(widest);
        }
    }
}

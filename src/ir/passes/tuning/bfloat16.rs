//! Adds, subtracts and multiplies `bfloat16` by one instruction. SYCL's header computes in `float`, and the
//! conversion back is the slowest part.
//!
//! It is sound where both operands are widened from `bfloat16` and the result is narrowed at once: a `float` has
//! more than twice the digits, so rounding twice gives what rounding once does. The header's conversion shows
//! that the GPU has the instruction.

use super::optimised;
use crate::ir::llvm::{Builder, Linkage, Module, Opcode, Value};

const NARROWING: &str = "cvt.rn.bf16.f32 $0, $1;";
const FMA: &str = "__sycl_offload_bfloat16_fma";
const FMA_TEXT: &str = r#"
define i16 @__sycl_offload_bfloat16_fma(i16 %a, i16 %b, i16 %c) alwaysinline {
  %result = call i16 asm "fma.rn.bf16 $0, $1, $2, $3;", "=h,h,h,h"(i16 %a, i16 %b, i16 %c) nounwind willreturn memory(none)
  ret i16 %result
}"#;
const ONE: u64 = 0x3f80;
const MINUS_ONE: u64 = 0xbf80;
/// Adding it changes no product, not even a zero.
const MINUS_ZERO: u64 = 0x8000;

/// The bits of the `bfloat16` that a `float` was widened from.
fn narrow<'c>(module: &Module<'c>, value: Value<'c>) -> Option<Value<'c>> {
    let shift = value.operand(0).filter(|it| value.is(Opcode::BIT_CAST) && it.is(Opcode::SHIFT_LEFT))?;
    let extended = shift.operand(0).filter(|it| it.is(Opcode::ZERO_EXTEND))?;
    let is_upper_half = shift.operand(1)?.bits() == Some(16);
    extended.operand(0).filter(|bits| is_upper_half && bits.ty() == module.context.integer(16))
}

fn fma_operands<'c>(module: &Module<'c>, call: Value<'c>) -> Option<[Value<'c>; 3]> {
    let operation = call.operand(0).filter(|_| call.assembly().is_some_and(|text| text == NARROWING))?;
    let operands = || Some((narrow(module, operation.operand(0)?)?, narrow(module, operation.operand(1)?)?));
    let constant = |bits| module.context.integer(16).constant(bits);
    match operation.opcode()? {
        Opcode::FLOAT_ADD => operands().map(|(a, b)| [a, constant(ONE), b]),
        Opcode::FLOAT_SUBTRACT => operands().map(|(a, b)| [b, constant(MINUS_ONE), a]),
        Opcode::FLOAT_MULTIPLY => operands().map(|(a, b)| [a, b, constant(MINUS_ZERO)]),
        _ => None,
    }
}

pub fn apply(module: &mut Module) {
    let instructions = optimised(module).into_iter().flat_map(Value::instructions);
    let calls = Vec::from_iter(instructions.filter(|call| fma_operands(module, *call).is_some()));
    if calls.is_empty() {
        return;
    }
    module.link_own(FMA_TEXT);
    let fma = module.function(FMA).expect("it has just been linked");
    fma.set_linkage(Linkage::INTERNAL);
    for call in calls {
        // An operand may be a call that has been replaced meanwhile.
        if let Some(operands) = fma_operands(module, call) {
            call.replace_uses(Builder::before(call).call(fma, &operands));
            call.erase();
        }
    }
}

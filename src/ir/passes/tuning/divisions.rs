//! Moves an integer division that is the same in each round out of its loop. It takes twenty instructions or more,
//! and the optimiser leaves it behind any barrier, atomic or inner loop, where a divisor of zero might never be met.
//!
//! It is always sound, since the moved division divides by 1 wherever the loop's own would have had no result.

use std::cell::LazyCell;

use super::loops::Loop;
use super::optimised;
use crate::ir::llvm::{Builder, Linkage, Module, Opcode, TypeKind, Value};

fn operation(instruction: Value) -> Option<&'static str> {
    match instruction.opcode()? {
        Opcode::UNSIGNED_DIVIDE => Some("udiv"),
        Opcode::SIGNED_DIVIDE => Some("sdiv"),
        Opcode::UNSIGNED_REMAINDER => Some("urem"),
        Opcode::SIGNED_REMAINDER => Some("srem"),
        _ => None,
    }
}

/// The name and the text of a function that divides like an instruction, but takes any operands.
fn harmless(division: Value) -> Option<(String, String)> {
    let operation = operation(division)?;
    let TypeKind::Integer(bits @ (32 | 64)) = division.ty().kind() else { return None };
    let (name, int) = (format!("__sycl_offload_{operation}_{bits}"), format!("i{bits}"));
    let (is_signed, least) = (operation.starts_with('s'), i64::MIN >> (64 - bits));
    let text = format!(
        "define {int} @{name}({int} %any_dividend, {int} %any_divisor) alwaysinline nounwind willreturn memory(none) {{
           %dividend = freeze {int} %any_dividend
           %divisor = freeze {int} %any_divisor
           %is_least = icmp eq {int} %dividend, {least}
           %negates = icmp eq {int} %divisor, -1
           %negates_least = and i1 %is_least, %negates
           %overflows = and i1 %negates_least, {is_signed}
           %is_zero = icmp eq {int} %divisor, 0
           %has_no_result = or i1 %is_zero, %overflows
           %harmless = select i1 %has_no_result, {int} 1, {int} %divisor
           %result = {operation} {int} %dividend, %harmless
           ret {int} %result
         }}"
    );
    Some((name, text))
}

/// Those that a round may skip stay, since they could cost more before the loop.
fn move_out_of_loops<'c>(module: &mut Module<'c>, function: Value<'c>, helpers: &mut Vec<Value<'c>>) {
    let loops = LazyCell::new(|| Loop::all_in(function));
    let by_variable = |it: &Value| operation(*it).is_some() && it.operand(1).and_then(Value::bits).is_none();
    for division in Vec::from_iter(function.instructions().filter(by_variable)) {
        let repeats = |it: &&Loop<'c>| {
            !division.operands().any(|operand| it.has(operand)) && it.always_passes(division.block())
        };
        let Some(around) = Loop::innermost(&loops, division).filter(repeats) else { continue };
        let Some((name, text)) = harmless(division) else { continue };
        if module.function(&name).is_none() {
            module.link_own(&text);
        }
        let helper = module.function(&name).expect("it has been linked");
        division
            .replace_uses(Builder::before(around.entry).call(helper, &Vec::from_iter(division.operands())));
        division.erase();
        helpers.push(helper);
    }
}

pub fn apply(module: &mut Module) {
    let mut helpers = Vec::new();
    optimised(module).into_iter().for_each(|function| move_out_of_loops(module, function, &mut helpers));
    helpers.into_iter().for_each(|helper| helper.set_linkage(Linkage::INTERNAL));
}

//! Copies and clears memory by words. NVIDIA's back end makes a loop of single bytes for any but a short, fixed size.
//!
//! It is sound for any call that is not volatile, since the words are as wide as the call's own alignment allows.

use std::collections::BTreeSet;

use super::{GENERIC, WIDEST_LOAD, optimised};
use crate::ir::llvm::{Builder, Linkage, Module, Opcode, Value};

/// Up to this many bytes the back end uses words by itself.
const SHORT: u64 = 64;

/// The name of the function in `copies.ll` that does a call's work, and the width of its words.
fn replacement(call: Value) -> Option<(&'static str, u64)> {
    let name =
        ["memcpy", "memmove", "memset"].into_iter().find(|name| call.calls(&format!("llvm.{name}.p")))?;
    let pointers = if name == "memset" { 0..1 } else { 0..2 };
    let width = pointers.map(|position| call.argument_alignment(position)).min()?.min(WIDEST_LOAD);
    let is_long = call.operand(2)?.bits().is_none_or(|size| size > SHORT);
    (is_long && width > 1 && call.operand(3)?.bits() == Some(0)).then_some((name, width))
}

fn calls<'c>(module: &Module<'c>) -> Vec<(Value<'c>, (&'static str, u64))> {
    let instructions = optimised(module).into_iter().flat_map(Value::instructions);
    instructions.filter_map(|call| Some((call, replacement(call)?))).collect()
}

pub fn apply(module: &mut Module) {
    let (calls, context) = (calls(module), module.context);
    let widths = BTreeSet::from_iter(calls.iter().map(|(_, (_, width))| *width));
    for width in &widths {
        let block = SHORT.min(8 * width);
        let numbers = [("WIDTH", *width), ("BLOCK", block), ("VECTORS", block / 16)];
        let text = numbers.iter().fold(include_str!("copies.ll").to_owned(), |text, (word, number)| {
            text.replace(word, &number.to_string())
        });
        module.link_own(&text);
    }
    let function = |name: &str, width: u64| {
        module.function(&format!("__sycl_offload_{name}_{width}")).expect("copies.ll has it")
    };
    for (call, (name, width)) in calls {
        let builder = Builder::before(call);
        let arguments = call.operands().take(3).enumerate().map(|(position, argument)| match position {
            2 => builder.cast(Opcode::ZERO_EXTEND, argument, context.integer(64)),
            1 if name == "memset" => argument,
            _ => builder.pointer_cast(argument, context.pointer(GENERIC)),
        });
        builder.call(function(name, width), &Vec::from_iter(arguments));
        call.erase();
    }
    for width in widths {
        ["memcpy", "memmove", "memset"]
            .into_iter()
            .for_each(|name| function(name, width).set_linkage(Linkage::INTERNAL));
    }
}

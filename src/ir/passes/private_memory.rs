//! Keeps AMD's back end from choosing the wrong one of two private variables.
//!
//! Wherever an instruction has a stack address for an operand, the back end adds the frame's start just before it.
//! That overwrites the condition that a scalar choice is about to read. So each address goes through a vector
//! register first. A kernel without a frame pointer has constant addresses, and stays as it is.

use crate::ir::llvm::{Builder, Module, Opcode, Value};

/// It must run after the optimiser, to which a variable with a hidden address is lost.
pub fn hide_addresses(module: &Module) {
    for function in module.functions().filter(|function| !function.is_declaration()) {
        let variables =
            Vec::from_iter(function.instructions().filter(|it| it.opcode() == Some(Opcode::ALLOCA)));
        if function.is_kernel() && variables.iter().all(|variable| variable.has_fixed_place()) {
            function.remove_attribute("frame-pointer");
        } else {
            variables.into_iter().for_each(hide_address);
        }
    }
}

fn hide_address(variable: Value) {
    let marks_lifetime =
        |user: &Value| user.callee().is_some_and(|callee| callee.name().starts_with("llvm.lifetime."));
    let users = Vec::from_iter(variable.users().into_iter().filter(|user| !marks_lifetime(user)));
    let hidden = Builder::after(variable).through_assembly(variable, "=v,0");
    for user in users {
        let positions =
            Vec::from_iter(user.operands().enumerate().filter(|(_, operand)| *operand == variable));
        positions.into_iter().for_each(|(position, _)| user.set_operand(position, hidden));
    }
}

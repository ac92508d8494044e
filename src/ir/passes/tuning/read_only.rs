//! Marks the loads of memory that no work-item of the kernel writes, as `__restrict__` shows. `ptxas` knows nothing else
//! about aliases, and moves only such a load ahead of a store.
//!
//! It is sound where the load belongs to a restricted pointer, and everything in the kernel that may write global memory or
//! wait for others is known not to touch that pointer's memory, throughout one scope that lasts while they all run.

use std::collections::{HashMap, HashSet};

use super::{GLOBAL, LOCAL, optimised, origins, space_of};
use crate::ir::llvm::{Block, Linkage, Module, Opcode, Value};

const SCOPE_START: &str = "llvm.experimental.noalias.scope.decl";

pub fn apply(module: &Module) {
    for kernel in optimised(module).into_iter().filter(|function| function.is_kernel()) {
        // The optimiser infers nothing about the restricted parameters of a function that another might replace.
        kernel.set_linkage(Linkage::EXTERNAL);
        let mut scopes = scopes_entered_once(kernel);
        for writer in kernel.instructions().filter(|it| may_write_global_memory(*it)) {
            let untouched = writer.annotation("noalias");
            scopes.retain(|scope| untouched.contains(scope));
        }
        let is_global =
            |load: &Value| load.operands().flat_map(origins).all(|it| space_of(it) == Some(GLOBAL));
        for load in
            kernel.instructions().filter(|it| it.is_plain_load() && !scopes.is_empty()).filter(is_global)
        {
            // A load with several scopes may be through any of their pointers.
            let own = load.annotation("alias.scope");
            if !own.is_empty() && own.iter().all(|scope| scopes.contains(scope)) {
                load.annotate("invariant.load", &[]);
            }
        }
    }
}

/// A scope in a loop promises nothing about the other rounds.
fn scopes_entered_once<'c>(kernel: Value<'c>) -> HashSet<Value<'c>> {
    let mut repeats = HashMap::new();
    let starts = kernel.instructions().filter(|it| it.calls(SCOPE_START));
    let (once, others): (Vec<_>, Vec<_>) =
        starts.partition(|start| !*repeats.entry(start.block()).or_insert_with(|| is_in_loop(start.block())));
    let scopes = |starts: Vec<Value<'c>>| {
        HashSet::<Value>::from_iter(starts.into_iter().filter_map(|it| it.operand(0)).flat_map(Value::items))
    };
    &scopes(once) - &scopes(others)
}

fn is_in_loop(block: Block) -> bool {
    let (mut earlier, mut pending) = (HashSet::new(), vec![block]);
    while let Some(next) = pending.pop() {
        pending.extend(next.predecessors().filter(|it| earlier.insert(*it)));
    }
    earlier.contains(&block)
}

fn may_write_global_memory(instruction: Value) -> bool {
    let is_elsewhere = |position| {
        instruction
            .operand(position)
            .into_iter()
            .flat_map(origins)
            .all(|it| it.is(Opcode::ALLOCA) || space_of(it) == Some(LOCAL))
    };
    match instruction.opcode() {
        Some(Opcode::STORE) => !is_elsewhere(1),
        Some(Opcode::FENCE | Opcode::COMPARE_EXCHANGE | Opcode::ATOMIC_UPDATE) => true,
        Some(Opcode::LOAD) => !instruction.is_plain_load(),
        Some(Opcode::CALL) => {
            let hints = ["llvm.assume", "llvm.lifetime.", SCOPE_START];
            !hints.iter().any(|hint| instruction.calls(hint))
                && !instruction
                    .callee()
                    .is_some_and(|callee| callee.is_function() && callee.touches_no_memory())
        }
        _ => false,
    }
}

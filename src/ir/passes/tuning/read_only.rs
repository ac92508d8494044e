//! Marks the loads of memory that no work-item of the kernel writes, as `__restrict__` shows. `ptxas` knows nothing else
//! about aliases, and moves only such a load ahead of a store.
//!
//! It is sound where the load belongs to a restricted pointer, and everything in the kernel that may write global memory or
//! wait for others is known not to touch that pointer's memory, throughout one scope that lasts while they all run.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::loops::{Loop, earlier_blocks};
use super::registers::Room;
use super::{LOCAL, is_copy, is_global_load, optimised, origins, space_of};
use crate::ir::llvm::{Block, Linkage, Module, Opcode, Value};

const SCOPE_START: &str = "llvm.experimental.noalias.scope.decl";
/// Fewer than one in this many of the loads outside loops.
const FEW: usize = 4;

pub fn apply(module: &Module) {
    for kernel in optimised(module).into_iter().filter(|function| function.is_kernel()) {
        let mut room = LazyCell::new(|| Room::of(module, kernel));
        // The optimiser infers nothing about the restricted parameters of a function that another might replace.
        let has_restricted = (0..kernel.parameters().len()).any(|at| kernel.parameter_has(at, "noalias"));
        if !has_restricted || room.take_for_loads() {
            kernel.set_linkage(Linkage::EXTERNAL);
        }
        let mut scopes = scopes_entered_once(kernel);
        let writers: HashSet<Value> =
            kernel.instructions().filter(|it| may_write_global_memory(*it)).collect();
        for writer in &writers {
            let untouched = writer.annotation("noalias");
            scopes.retain(|scope| untouched.contains(scope));
        }
        // A load with several scopes may be through any of their pointers.
        let is_restricted = |load: &Value| {
            let own = load.annotation("alias.scope");
            !own.is_empty() && own.iter().all(|scope| scopes.contains(scope))
        };
        let loads = if scopes.is_empty() { Vec::new() } else { held_back(kernel, &writers, is_restricted) };
        if !loads.is_empty() && room.take_for_loads() {
            loads.into_iter().for_each(|load| load.annotate("invariant.load", &[]));
        }
    }
}

/// The loads that wait for a writer, unless they are few. Marks on others only make `ptxas` start its loads later.
fn held_back<'c>(
    kernel: Value<'c>,
    writers: &HashSet<Value<'c>>,
    is_restricted: impl Fn(&Value<'c>) -> bool,
) -> Vec<Value<'c>> {
    let (loops, mut follows_writer) = (Loop::all_in(kernel), HashMap::new());
    let writing: HashSet<Block> = writers.iter().map(|writer| writer.block()).collect();
    let (mut in_loops, mut others, mut count) = (Vec::new(), Vec::new(), 0);
    for instruction in kernel.instructions() {
        let block = instruction.block();
        if writers.contains(&instruction) {
            follows_writer.insert(block, true);
        } else if !is_global_load(instruction) {
            continue;
        } else if let Some(around) = Loop::innermost(&loops, instruction) {
            in_loops.extend((!around.blocks.is_disjoint(&writing)).then_some(instruction));
        } else {
            let follows =
                follows_writer.entry(block).or_insert_with(|| !earlier_blocks(block).is_disjoint(&writing));
            others.extend(follows.then_some(instruction));
            count += 1;
        }
    }
    [&mut in_loops, &mut others].into_iter().for_each(|loads| loads.retain(&is_restricted));
    if others.len() * FEW < count { in_loops } else { [in_loops, others].concat() }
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
    earlier_blocks(block).contains(&block)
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
        Some(Opcode::CALL) if is_copy(instruction) => !is_elsewhere(0),
        Some(Opcode::CALL) => !instruction.writes_no_memory() && !instruction.calls("llvm.lifetime."),
        _ => false,
    }
}

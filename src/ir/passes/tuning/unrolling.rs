//! Asks the back end to unroll three kinds of loop that its own costs would leave, and that nvcc unrolls.
//!
//! It is always sound, since it adds only hints. A loop for which the user or the optimiser has chosen already stays as it is.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::loops::{Loop, starts, variables};
use super::registers::Room;
use super::{is_global_load, optimised};
use crate::ir::llvm::{Module, Opcode, Value};

/// An array of more bytes would not fit into registers.
const LARGEST_ARRAY: usize = 256;
/// The most instructions of a loop that is unrolled whole, times its rounds.
const LARGEST_UNROLLED: usize = 4096;
/// The most instructions of a loop whose rounds are to overlap, and how many do.
const LARGEST_STRIDED: usize = 24;
const OVERLAPPING_ROUNDS: usize = 4;
/// A loop with this many global loads gains nothing beyond a second round.
const MANY_LOADS: usize = 8;
/// The most instructions of a loop that all work-items run alike. It is twice that if no loop is left.
const LARGEST_UNIFORM: usize = 128;

impl<'c> Loop<'c> {
    /// At least its number of rounds, if that is a constant.
    fn most_rounds(&self) -> Option<usize> {
        let (first, condition) = (self.first_value.signed()?, self.latch.operand(0)?);
        if condition.is(Opcode::PHI) && condition.operands().all(|it| it.bits().is_some()) {
            return Some(2);
        }
        let end = condition.operand(1).filter(|_| condition.is(Opcode::INTEGER_COMPARE))?.signed()?;
        let step = self.next_value.operand(1).filter(|_| self.next_value.is(Opcode::ADD))?.signed()?;
        let is_counted = [Some(self.next_value), self.next_value.operand(0)].contains(&condition.operand(0));
        usize::try_from(end.checked_sub(first)?.checked_div(step)?)
            .ok()
            .filter(|_| is_counted)
            .map(|rounds| rounds + 1)
    }

    /// It sums up loads, in steps such as the range's size. Unrolled, it waits for several of them at once.
    fn is_strided_sum(&self, module: &Module) -> bool {
        let is_step = |it: Value| it.bits().is_none() && !self.has(it);
        let has_effect =
            |it: Value| it.is(Opcode::STORE) || it.is(Opcode::ATOMIC_UPDATE) || is_call_with_effect(it);
        // Counting the rounds takes a division, which is slow in 64 bits.
        self.next_value.is(Opcode::ADD)
            && self.next_value.ty() == module.context.integer(32)
            && self.next_value.operands().any(is_step)
            && self.latch.operand(0).is_some_and(|test| {
                test.is(Opcode::INTEGER_COMPARE) && test.operand(0) == Some(self.next_value)
            })
            && self.instructions().count() <= LARGEST_STRIDED
            && self.instructions().any(is_global_load)
            && !self.instructions().any(has_effect)
    }

    /// It loads without a branch, in as many rounds for each work-item. With others, the remainders would take turns.
    fn is_uniform_walk(&self, function: Value) -> bool {
        let Some(test) = self.latch.operand(0).filter(|it| it.is(Opcode::INTEGER_COMPARE)) else {
            return false;
        };
        self.blocks.len() == 1
            && self.next_value.is(Opcode::ADD)
            && self.next_value.operand(0) == Some(self.variable)
            && self.next_value.operand(1).and_then(Value::bits).is_some()
            && [Some(self.variable), Some(self.next_value)].contains(&test.operand(0))
            && [Some(self.first_value), test.operand(1)]
                .into_iter()
                .flatten()
                .all(|it| is_uniform(function, it))
            && self.instructions().count() <= LARGEST_UNIFORM << u8::from(self.is_short())
            && self.instructions().any(Value::is_plain_load)
            && !self.instructions().any(is_call_with_effect)
    }

    fn overlapping_rounds(&self, module: &Module, function: Value) -> Option<usize> {
        if self.is_strided_sum(module) {
            return Some(OVERLAPPING_ROUNDS);
        }
        let has_many_loads = || self.instructions().filter(|it| is_global_load(*it)).count() >= MANY_LOADS;
        self.is_uniform_walk(function)
            .then(|| if !self.is_short() && has_many_loads() { 2 } else { OVERLAPPING_ROUNDS })
    }

    /// Whether all its rounds can overlap.
    fn is_short(&self) -> bool {
        self.most_rounds().is_some_and(|rounds| rounds <= OVERLAPPING_ROUNDS + 1)
    }

    fn ask_for(&self, module: &Module<'c>, property: &[Value<'c>]) {
        let earlier = self.latch.annotation("llvm.loop").into_iter().skip(1);
        self.latch.set_loop_properties(&Vec::from_iter(earlier.chain([module.context.node(property)])));
    }

    fn is_undecided(&self) -> bool {
        let mut names =
            self.latch.annotation("llvm.loop").into_iter().filter_map(|it| it.items().first()?.as_string());
        !names.any(|name| name.contains("unroll"))
    }
}

pub fn apply(module: &Module) {
    let context = module.context;
    for function in optimised(module) {
        let mut room = LazyCell::new(|| Room::of(module, function));
        for array in function.instructions().filter(|it| it.is(Opcode::ALLOCA)) {
            let Some(bytes) = array.pointee().map(|ty| module.size_of(ty)).filter(|it| *it <= LARGEST_ARRAY)
            else {
                continue;
            };
            let loops = loops_that_keep(array).unwrap_or_default();
            if !loops.is_empty() && room.take(bytes.div_ceil(4)) {
                loops
                    .iter()
                    .for_each(|found| found.ask_for(module, &[context.string("llvm.loop.unroll.full")]));
            }
        }
        let counters = starts(function).into_iter().flat_map(variables);
        for found in counters.filter(|phi| phi.operands().any(|it| it.is(Opcode::ADD))).filter_map(Loop::of) {
            let rounds = found.overlapping_rounds(module, function).filter(|_| found.is_undecided());
            let mut has_room = || if found.is_short() { room.take(0) } else { room.take_for_loads() };
            if let Some(rounds) = rounds.filter(|_| has_room()) {
                let count = context.integer(32).constant(rounds as u64);
                found.ask_for(module, &[context.string("llvm.loop.unroll.count"), count]);
            }
        }
    }
}

/// The loops that alone keep an array out of registers. `None` if anything else does too.
fn loops_that_keep(array: Value) -> Option<Vec<Loop>> {
    let (mut pointers, mut indices, mut counters) = (vec![array], Vec::new(), Vec::new());
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            match user.opcode()? {
                Opcode::GET_ELEMENT_PTR | Opcode::ADDRESS_SPACE_CAST => {
                    indices.extend(user.operands().skip(1));
                    pointers.push(user);
                }
                Opcode::LOAD => {}
                Opcode::STORE if user.operand(0) != Some(pointer) => {}
                _ if user.calls("llvm.lifetime.") || user.calls("llvm.mem") => {}
                _ => return None,
            }
        }
    }
    let mut seen = HashSet::new();
    while let Some(index) = indices.pop() {
        match index.opcode() {
            _ if index.bits().is_some() || !seen.insert(index) => {}
            Some(Opcode::PHI) => counters.push(index),
            Some(Opcode::LOAD | Opcode::CALL) | None => return None,
            _ => indices.extend(index.operands()),
        }
    }
    // The loops may lie within each other.
    let loops: Vec<Loop> = counters
        .iter()
        .map(|counter| Loop::of(*counter).filter(Loop::is_undecided))
        .collect::<Option<_>>()?;
    let size = |outer: &Loop| {
        let inner = loops.iter().filter(|inner| inner.blocks.is_subset(&outer.blocks));
        inner
            .map(Loop::most_rounds)
            .try_fold(outer.instructions().count(), |size, rounds| size.checked_mul(rounds?))
    };
    loops.iter().all(|it| size(it).is_some_and(|size| size <= LARGEST_UNROLLED)).then_some(loops)
}

fn is_call_with_effect(call: Value) -> bool {
    call.callee().is_some_and(|callee| !callee.is_function() || !callee.touches_no_memory())
        && !call.calls("llvm.assume")
}

/// Whether a value comes from constants, a kernel's arguments and what those point to. It only guides a hint.
fn is_uniform(function: Value, value: Value) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::new());
    while let Some(value) = pending.pop() {
        let is_pure = |call: Value| call.operands().count() > 1 && !is_call_with_effect(call);
        match value.opcode() {
            _ if value.bits().is_some() || !seen.insert(value) => {}
            None if function.is_kernel() => {}
            Some(Opcode::CALL) if is_pure(value) => pending.extend(value.operands().rev().skip(1)),
            None | Some(Opcode::PHI | Opcode::CALL | Opcode::ALLOCA | Opcode::ATOMIC_UPDATE) => return false,
            _ => pending.extend(value.operands()),
        }
    }
    true
}

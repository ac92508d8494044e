//! Asks the back end to unroll two kinds of loop that its own costs would leave, and that nvcc unrolls.
//!
//! It is always sound, since it adds only hints. A loop for which the user or the optimiser has chosen already stays as it is.

use std::collections::HashSet;

use super::{GLOBAL, optimised, origins, space_of};
use crate::ir::llvm::{Block, Module, Opcode, Value};

/// An array of more bytes would not fit into registers.
const LARGEST_ARRAY: usize = 256;
/// The most instructions of a loop that is unrolled whole, times its rounds.
const LARGEST_UNROLLED: usize = 4096;
/// The most instructions of a loop whose rounds are to overlap, and how many do.
const LARGEST_STRIDED: usize = 24;
const OVERLAPPING_ROUNDS: u64 = 4;

/// A loop with one way back to its start, by a variable that changes in each round.
struct Loop<'c> {
    /// The branch that goes back.
    latch: Value<'c>,
    blocks: HashSet<Block<'c>>,
    first_value: Value<'c>,
    next_value: Value<'c>,
}

impl<'c> Loop<'c> {
    fn of(phi: Value<'c>) -> Option<Self> {
        let [one, other] = phi.incoming()[..] else { return None };
        [(one, other), (other, one)].into_iter().find_map(|((first_value, _), (next_value, end))| {
            let (mut blocks, mut pending) = (HashSet::from([phi.block()]), vec![end]);
            while let Some(block) = pending.pop() {
                if blocks.insert(block) {
                    // Only a way that avoids the loop's start leads back to the function's.
                    block.predecessors().next()?;
                    pending.extend(block.predecessors());
                }
            }
            let latch = end.terminator();
            let is_decided = |it: &Value| {
                it.items()
                    .first()
                    .and_then(|name| name.as_string())
                    .is_some_and(|name| name.contains("unroll"))
            };
            let is_open = latch.is(Opcode::BRANCH) && !latch.annotation("llvm.loop").iter().any(is_decided);
            is_open.then_some(Self { latch, blocks, first_value, next_value })
        })
    }

    fn instructions(&self) -> impl Iterator<Item = Value<'c>> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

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
        let is_step =
            |it: Value| it.bits().is_none() && !(it.is_instruction() && self.blocks.contains(&it.block()));
        let is_global =
            |load: Value| load.operands().flat_map(origins).all(|it| space_of(it) == Some(GLOBAL));
        let has_effect = |it: Value| {
            it.is(Opcode::STORE)
                || it.is(Opcode::ATOMIC_UPDATE)
                || it.callee().is_some_and(|callee| !callee.is_function() || !callee.touches_no_memory())
                    && !it.calls("llvm.assume")
        };
        // Counting the rounds takes a division, which is slow in 64 bits.
        self.next_value.is(Opcode::ADD)
            && self.next_value.ty() == module.context.integer(32)
            && self.next_value.operands().any(is_step)
            && self.latch.operand(0).is_some_and(|test| {
                test.is(Opcode::INTEGER_COMPARE) && test.operand(0) == Some(self.next_value)
            })
            && self.instructions().count() <= LARGEST_STRIDED
            && self.instructions().any(|it| it.is_plain_load() && is_global(it))
            && !self.instructions().any(has_effect)
    }

    fn ask_for(&self, module: &Module<'c>, property: &[Value<'c>]) {
        let earlier = self.latch.annotation("llvm.loop").into_iter().skip(1);
        self.latch.set_loop_properties(&Vec::from_iter(earlier.chain([module.context.node(property)])));
    }
}

pub fn apply(module: &Module) {
    let context = module.context;
    for function in optimised(module) {
        let is_small = |it: &Value| {
            it.is(Opcode::ALLOCA) && it.pointee().is_some_and(|ty| module.size_of(ty) <= LARGEST_ARRAY)
        };
        for array in function.instructions().filter(is_small) {
            for found in loops_that_keep(array).into_iter().flatten().filter_map(Loop::of) {
                found.ask_for(module, &[context.string("llvm.loop.unroll.full")]);
            }
        }
        let counters =
            function.instructions().filter(|it| it.is(Opcode::PHI) && it.ty() == context.integer(32));
        for found in counters.filter(|phi| phi.operands().any(|it| it.is(Opcode::ADD))).filter_map(Loop::of) {
            if found.is_strided_sum(module) {
                let count = context.integer(32).constant(OVERLAPPING_ROUNDS);
                found.ask_for(module, &[context.string("llvm.loop.unroll.count"), count]);
            }
        }
    }
}

/// The counters whose loops alone keep an array out of registers. `None` if anything else does too.
fn loops_that_keep(array: Value) -> Option<Vec<Value>> {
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
    let loops: Vec<Loop> = counters.iter().map(|counter| Loop::of(*counter)).collect::<Option<_>>()?;
    let size = |outer: &Loop| {
        let inner = loops.iter().filter(|inner| inner.blocks.is_subset(&outer.blocks));
        inner
            .map(Loop::most_rounds)
            .try_fold(outer.instructions().count(), |size, rounds| size.checked_mul(rounds?))
    };
    loops.iter().all(|it| size(it).is_some_and(|size| size <= LARGEST_UNROLLED)).then_some(counters)
}

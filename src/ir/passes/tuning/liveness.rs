//! Estimates how many registers a function needs.

use std::collections::{HashMap, HashSet};

use super::{is_captured, origins};
use crate::ir::llvm::{Block, Module, Opcode, TypeKind, Value};

/// The registers of the values that are live at once. Only speed may depend on it.
pub fn most_live(module: &Module, function: Value) -> usize {
    let registers = |value: Value| match value.ty().kind() {
        TypeKind::Integer(1) | TypeKind::Other => 0,
        _ => module.size_of(value.ty()).div_ceil(4),
    };
    let holders = Holders::of(function);
    let mut at_ends = holders.live_at_ends(function);
    let (mut live, mut taken, mut most) = (HashSet::new(), 0, 0);
    for instruction in
        Vec::from_iter(function.instructions()).into_iter().rev().filter(|it| !it.is(Opcode::PHI))
    {
        if instruction == instruction.block().terminator() {
            live = at_ends.remove(&instruction.block()).unwrap_or_default();
            taken = live.iter().copied().map(registers).sum();
        }
        taken -= live.take(&instruction).map_or(0, registers);
        let read = instruction.operands().filter_map(|it| holders.get(it));
        taken += read.filter(|it| live.insert(*it)).map(registers).sum::<usize>();
        most = most.max(taken);
    }
    most
}

/// For each instruction, the one whose registers keep its value. What comes from a kernel's arguments alone needs none.
struct Holders<'c>(HashMap<Value<'c>, Option<Value<'c>>>);

impl<'c> Holders<'c> {
    fn of(function: Value<'c>) -> Self {
        let mut holders = Self(HashMap::new());
        for it in function.instructions() {
            let sources = Vec::from_iter(it.operands().filter_map(|operand| holders.get(operand)));
            let holder = match it.opcode() {
                Some(Opcode::PHI | Opcode::CALL) => Some(it),
                Some(Opcode::LOAD)
                    if !it.operands().flat_map(origins).all(|from| is_captured(function, from)) =>
                {
                    Some(it)
                }
                _ if sources.is_empty() => None,
                Some(Opcode::GET_ELEMENT_PTR) if it.operands().skip(1).all(|it| it.bits().is_some()) => {
                    Some(sources[0])
                }
                Some(Opcode::ADDRESS_SPACE_CAST | Opcode::ZERO_EXTEND | Opcode::SIGN_EXTEND) => {
                    Some(sources[0])
                }
                _ => Some(it),
            };
            holders.0.insert(it, holder);
        }
        holders
    }

    fn get(&self, value: Value<'c>) -> Option<Value<'c>> {
        self.0.get(&value).copied().unwrap_or(value.is_instruction().then_some(value))
    }

    fn live_at_ends(&self, function: Value<'c>) -> HashMap<Block<'c>, HashSet<Value<'c>>> {
        let mut live = HashMap::<Block, HashSet<Value>>::new();
        let before = |value, block: Block<'c>| block.predecessors().map(move |earlier| (value, earlier));
        for user in function.instructions() {
            let mut pending: Vec<_> = if user.is(Opcode::PHI) {
                user.incoming()
                    .into_iter()
                    .filter_map(|(value, block)| Some((self.get(value)?, block)))
                    .collect()
            } else {
                let earlier =
                    user.operands().filter_map(|it| self.get(it)).filter(|it| it.block() != user.block());
                earlier.flat_map(|value| before(value, user.block())).collect()
            };
            while let Some((value, block)) = pending.pop() {
                if live.entry(block).or_default().insert(value) && block != value.block() {
                    pending.extend(before(value, block));
                }
            }
        }
        live
    }
}

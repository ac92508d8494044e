//! Keeps a tuned kernel able to start. A work-group has only so many registers, and `ptxas` takes more of them for loads
//! that it may move. So a kernel that gets such freedom also tells it to leave room for the largest work-group.

use std::collections::{HashMap, HashSet};

use super::{is_captured, origins};
use crate::ir::llvm::{Block, Module, Opcode, TypeKind, Value};
use crate::ir::passes::reaching;

const MOST_ITEMS: &str = "nvvm.maxntid";
const LARGEST_GROUP: &str = "1024";
/// Of the 64 registers that each work-item of that group has.
const MOST_LIVE: usize = 60;

/// The registers that a function's kernels can spare.
pub struct Room<'c> {
    /// Those that may have to start with the largest work-group.
    kernels: Vec<Value<'c>>,
    /// `None` if they would have too few already.
    spare: Option<usize>,
}

impl<'c> Room<'c> {
    pub fn of(module: &Module<'c>, function: Value<'c>) -> Self {
        let has_own_bound = |kernel: &Value| {
            kernel.attribute(MOST_ITEMS).is_some_and(|items| items != LARGEST_GROUP)
                || ["nvvm.reqntid", "nvvm.maxnreg"].iter().any(|name| kernel.attribute(name).is_some())
        };
        let kernels = Vec::from_iter(
            reaching([function]).into_iter().filter(|it| it.is_kernel() && !has_own_bound(it)),
        );
        let (mut pending, mut seen, mut spare) = (kernels.clone(), HashSet::new(), Some(usize::MAX));
        while let Some(next) = pending.pop() {
            // Nothing is known of a function behind a pointer.
            if !next.is_function() {
                return Self { kernels, spare: None };
            }
            spare = spare.min(MOST_LIVE.checked_sub(most_live(module, next)));
            let callees = next.instructions().filter(|it| it.assembly().is_none()).filter_map(Value::callee);
            pending.extend(callees.filter(|callee| seen.insert(*callee)));
        }
        Self { kernels, spare }
    }

    /// Whether `ptxas` may have more freedom, and this many registers for certain. If so, the kernels get their bound.
    pub fn take(&mut self, registers: usize) -> bool {
        let Some(left) = self.spare.and_then(|spare| spare.checked_sub(registers)) else { return false };
        self.spare = Some(left);
        self.kernels.iter().for_each(|kernel| kernel.set_attribute(MOST_ITEMS, LARGEST_GROUP));
        true
    }
}

/// The registers of the values that are live at once. It is an estimate, on which only speed depends.
fn most_live(module: &Module, function: Value) -> usize {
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

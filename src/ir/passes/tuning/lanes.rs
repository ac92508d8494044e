//! Keeps a short vector in its register. `sycl::vec` is copied by elements, so the optimiser takes the lanes of a
//! `half2` apart and joins them again between two operations.
//!
//! It is sound where each lane of one vector goes back to its own place in an integer of the vector's size.

use std::collections::BTreeSet;

use super::optimised;
use crate::ir::llvm::{Builder, Module, Opcode, TypeKind, Value};

const MOST_LANES: usize = 8;

fn bits_of(integer: Value) -> Option<u64> {
    if let TypeKind::Integer(bits) = integer.ty().kind() { Some(bits.into()) } else { None }
}

/// The vector and the lane's position, if a value is that lane at its own place in an integer.
fn placed_lane(value: Value) -> Option<(Value, u64)> {
    let (wide, shift) = if value.is(Opcode::SHIFT_LEFT) {
        (value.operand(0)?, value.operand(1)?.bits()?)
    } else {
        (value, 0)
    };
    let lane = wide.operand(0).filter(|it| wide.is(Opcode::ZERO_EXTEND) && it.is(Opcode::EXTRACT_ELEMENT))?;
    let (vector, position, width) = (lane.operand(0)?, lane.operand(1)?.bits()?, bits_of(lane)?);
    (width >= 8 && position.checked_mul(width) == Some(shift)).then_some((vector, position))
}

/// The vector whose lanes an integer joins.
fn joined(integer: Value) -> Option<Value> {
    let mut parts = vec![integer];
    while let Some(at) = parts.iter().position(|it| it.is(Opcode::OR)).filter(|_| parts.len() < MOST_LANES) {
        let part = parts.swap_remove(at);
        parts.extend(part.operands());
    }
    let lanes: Vec<(Value, u64)> = parts.into_iter().map(placed_lane).collect::<Option<_>>()?;
    let (vector, members) = (lanes[0].0, lanes[0].0.ty().members()?);
    let positions = BTreeSet::from_iter(lanes.iter().map(|(_, position)| *position));
    let is_whole = lanes.iter().all(|(other, _)| *other == vector)
        && positions.into_iter().eq(0..members.len() as u64)
        && bits_of(integer)? == bits_of(members[0].zero())? * members.len() as u64;
    is_whole.then_some(vector)
}

pub fn apply(module: &Module) {
    let instructions = optimised(module).into_iter().flat_map(Value::instructions);
    for integer in instructions.filter(|it| it.is(Opcode::OR)) {
        if let Some(vector) = joined(integer) {
            integer.replace_uses(Builder::before(integer).cast(Opcode::BIT_CAST, vector, integer.ty()));
        }
    }
}

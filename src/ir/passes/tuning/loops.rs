//! Finds loops by their variables.

use std::collections::HashSet;

use crate::ir::llvm::{Block, Opcode, Value};

/// A loop with one way in and one way back to its start, by a variable that changes in each round.
pub struct Loop<'c> {
    pub variable: Value<'c>,
    pub first_value: Value<'c>,
    pub next_value: Value<'c>,
    /// The branch that comes in, and the one that goes back.
    pub entry: Value<'c>,
    pub latch: Value<'c>,
    pub blocks: HashSet<Block<'c>>,
}

impl<'c> Loop<'c> {
    pub fn of(variable: Value<'c>) -> Option<Self> {
        let [one, other] = variable.incoming()[..] else { return None };
        [(one, other), (other, one)].into_iter().find_map(|((first_value, before), (next_value, end))| {
            let blocks = blocks_between(variable.block(), end);
            // Only a way that avoids the loop's start leads back to the function's.
            let is_closed = blocks.iter().all(|block| block.predecessors().next().is_some());
            let (entry, latch) = (before.terminator(), end.terminator());
            (is_closed && !blocks.contains(&before) && entry.is(Opcode::BRANCH) && latch.is(Opcode::BRANCH))
                .then_some(Self { variable, first_value, next_value, entry, latch, blocks })
        })
    }

    /// Each once, by its first variable.
    pub fn all_in(function: Value<'c>) -> Vec<Self> {
        let first_variables = starts(function).into_iter().filter_map(|start| variables(start).next());
        first_variables.filter_map(Self::of).collect()
    }

    pub fn innermost<'a>(loops: &'a [Self], instruction: Value<'c>) -> Option<&'a Self> {
        loops.iter().filter(|it| it.has(instruction)).min_by_key(|it| it.blocks.len())
    }

    /// In no particular order.
    pub fn instructions(&self) -> impl Iterator<Item = Value<'c>> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

    pub fn has(&self, value: Value<'c>) -> bool {
        value.is_instruction() && self.blocks.contains(&value.block())
    }

    /// Whether every whole round goes through a block.
    pub fn always_passes(&self, block: Block<'c>) -> bool {
        block == self.variable.block()
            || !blocks_between(block, self.latch.block()).contains(&self.variable.block())
    }
}

pub fn variables(start: Block) -> impl Iterator<Item = Value> {
    start.instructions().take_while(|it| it.is(Opcode::PHI))
}

/// The blocks that a way from the function's start can come back to.
pub fn starts(function: Value) -> Vec<Block> {
    let first = function.instructions().next().map(Value::block);
    let mut way = Vec::from_iter(first.map(|block| (block, block.successors())));
    let (mut seen, mut left, mut starts) = (HashSet::new(), HashSet::new(), Vec::new());
    while let Some((block, onward)) = way.last_mut() {
        match onward.next() {
            Some(next) if seen.insert(next) => way.push((next, next.successors())),
            Some(next) if !left.contains(&next) && !starts.contains(&next) => starts.push(next),
            Some(_) => {}
            None => {
                left.insert(*block);
                way.pop();
            }
        }
    }
    starts
}

/// The blocks that can run before a block. In a loop it is among them.
pub fn earlier_blocks(block: Block) -> HashSet<Block> {
    with_predecessors(HashSet::new(), block.predecessors().collect())
}

/// `last`, and the blocks that lead to it, as far back as `first`.
fn blocks_between<'c>(first: Block<'c>, last: Block<'c>) -> HashSet<Block<'c>> {
    with_predecessors(HashSet::from([first]), vec![last])
}

fn with_predecessors<'c>(mut blocks: HashSet<Block<'c>>, mut pending: Vec<Block<'c>>) -> HashSet<Block<'c>> {
    while let Some(block) = pending.pop() {
        if blocks.insert(block) {
            pending.extend(block.predecessors());
        }
    }
    blocks
}

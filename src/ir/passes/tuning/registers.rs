//! Keeps a tuned kernel able to start. A work-group has only so many registers, and `ptxas` takes more of them for loads
//! that it may move. So a kernel that gets such freedom also tells it to leave room for the largest work-group.

use std::collections::HashSet;

use super::liveness::most_live;
use crate::ir::llvm::{Module, Value};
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

    /// The same as `take` for loads that are to start early. With less than half to spare, the bound costs more than they gain.
    pub fn take_for_loads(&mut self) -> bool {
        self.spare.is_some_and(|spare| spare >= MOST_LIVE / 2) && self.take(0)
    }

    /// Whether `ptxas` may have more freedom, and this many registers for certain. If so, the kernels get their bound.
    pub fn take(&mut self, registers: usize) -> bool {
        let Some(left) = self.spare.and_then(|spare| spare.checked_sub(registers)) else { return false };
        self.spare = Some(left);
        self.kernels.iter().for_each(|kernel| kernel.set_attribute(MOST_ITEMS, LARGEST_GROUP));
        true
    }
}

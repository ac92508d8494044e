//! What only instructions have: their blocks, and what they do to memory.

use super::ffi::{self, api, llvm};
use super::function::WHOLE_FUNCTION;
use super::{Opcode, Value};

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block<'c>(Value<'c>);

impl<'c> Block<'c> {
    pub fn instructions(self) -> impl Iterator<Item = Value<'c>> {
        ffi::walk(llvm!(LLVMGetFirstInstruction(self.0.raw)), api().LLVMGetNextInstruction).map(Value::new)
    }

    pub fn terminator(self) -> Value<'c> {
        Value::new(llvm!(LLVMGetBasicBlockTerminator(self.0.raw)))
    }

    pub fn successors(self) -> impl Iterator<Item = Self> {
        let end = self.terminator().raw;
        (0..llvm!(LLVMGetNumSuccessors(end)))
            .map(move |at| Self(Value::new(llvm!(LLVMGetSuccessor(end, at)))))
    }

    pub fn predecessors(self) -> impl Iterator<Item = Self> {
        self.0.users().into_iter().filter(|user| user.is_instruction()).map(Value::block)
    }
}

impl<'c> Value<'c> {
    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn block(self) -> Block<'c> {
        assert!(self.is_instruction());
        Block(Self::new(llvm!(LLVMGetInstructionParent(self.raw))))
    }

    /// A phi's values, each with the block that it comes from.
    pub fn incoming(self) -> Vec<(Self, Block<'c>)> {
        assert!(self.is(Opcode::PHI));
        let block = |position| Block(Self::new(llvm!(LLVMGetIncomingBlock(self.raw, position))));
        self.operands().zip((0..).map(block)).collect()
    }

    /// A load that is neither volatile nor atomic.
    pub fn is_plain_load(self) -> bool {
        self.is(Opcode::LOAD)
            && llvm!(LLVMGetVolatile(self.raw)) == 0
            && llvm!(LLVMGetOrdering(self.raw)) == 0
    }

    /// Whether it calls a function whose name starts so.
    pub fn calls(self, start: &str) -> bool {
        self.callee().is_some_and(|callee| callee.name().starts_with(start))
    }

    /// The number in one of LLVM's own attributes on a call, or on an argument from 1 on.
    fn call_attribute(self, index: u32, name: &str) -> Option<u64> {
        assert!(self.is(Opcode::CALL));
        let kind = llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
        let found = llvm!(LLVMGetCallSiteEnumAttribute(self.raw, index, kind));
        (!found.is_null()).then(|| llvm!(LLVMGetEnumAttributeValue(found)))
    }

    /// The alignment that a call promises for a pointer, in bytes.
    pub fn argument_alignment(self, position: usize) -> u64 {
        self.call_attribute(position as u32 + 1, "align").unwrap_or(1)
    }

    /// Whether a call promises to write nothing that a pointer can reach. A shuffle does, and a barrier does not.
    pub fn writes_no_memory(self) -> bool {
        // Each kind of memory has a bit for reading and one for writing. The second kind is beyond any pointer.
        const WRITES: u64 = 0xaaaa_aaa2;
        let callees = self.callee().filter(|it| it.is_function()).and_then(Value::memory_effects);
        [self.call_attribute(WHOLE_FUNCTION, "memory"), callees]
            .into_iter()
            .flatten()
            .any(|it| it & WRITES == 0)
    }

    /// Of an `alloca`, a load or a store, in bytes.
    pub fn alignment(self) -> usize {
        assert!(matches!(self.opcode(), Some(Opcode::ALLOCA | Opcode::LOAD | Opcode::STORE)));
        llvm!(LLVMGetAlignment(self.raw)) as usize
    }
}

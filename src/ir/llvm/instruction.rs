//! What only instructions have: their blocks, and what they do to memory.

use super::ffi::{self, api, llvm};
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

    /// The alignment that a call promises for a pointer, in bytes.
    pub fn argument_alignment(self, position: usize) -> u64 {
        assert!(self.is(Opcode::CALL));
        let kind = llvm!(LLVMGetEnumAttributeKindForName(c"align".as_ptr(), 5));
        let found = llvm!(LLVMGetCallSiteEnumAttribute(self.raw, position as u32 + 1, kind));
        if found.is_null() { 1 } else { llvm!(LLVMGetEnumAttributeValue(found)) }
    }

    /// Of a load or a store, in bytes.
    pub fn alignment(self) -> usize {
        assert!(self.is(Opcode::LOAD) || self.is(Opcode::STORE));
        llvm!(LLVMGetAlignment(self.raw)) as usize
    }
}

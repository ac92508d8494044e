//! Makes instructions.

use std::ffi::c_char;
use std::marker::PhantomData;

use super::ffi::{Ref, llvm};
use super::{Context, Opcode, Type, TypeKind, Value};

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder<'c> {
    raw: Ref,
    context: PhantomData<&'c Context>,
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}

fn raw(values: &[Value]) -> Vec<Ref> {
    values.iter().map(|value| value.raw).collect()
}

impl<'c> Builder<'c> {
    /// New instructions take the debug location of the one that they precede.
    pub fn before(instruction: Value<'c>) -> Self {
        assert!(instruction.is_instruction());
        let builder =
            Self { raw: llvm!(LLVMCreateBuilderInContext(instruction.context())), context: PhantomData };
        llvm!(LLVMPositionBuilderBefore(builder.raw, instruction.raw));
        builder
    }

    /// For an instruction that does not end its block.
    pub fn after(instruction: Value<'c>) -> Self {
        assert!(instruction.is_instruction());
        Self::before(
            Value::nullable(llvm!(LLVMGetNextInstruction(instruction.raw))).expect("a block goes on"),
        )
    }

    /// What is made here dominates the function's whole body.
    pub fn at_start(function: Value<'c>) -> Self {
        let first = function.instructions().find(|instruction| instruction.opcode() != Some(Opcode::ALLOCA));
        Self::before(first.expect("a body ends with a terminator"))
    }

    /// The same, for code that will split the first block. A variable behind it would lose its fixed place.
    pub fn after_variables(function: Value<'c>) -> Self {
        let is_variable = |it: &Value| it.opcode() == Some(Opcode::ALLOCA) && it.has_fixed_place();
        let builder = Self::at_start(function);
        for variable in Vec::from_iter(function.instructions().skip_while(is_variable).filter(is_variable)) {
            llvm!(LLVMInstructionRemoveFromParent(variable.raw));
            llvm!(LLVMInsertIntoBuilder(builder.raw, variable.raw));
        }
        builder
    }

    pub fn alloca(&self, ty: Type<'c>, count: Option<Value<'c>>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildArrayAlloca(
            self.raw,
            ty.raw,
            count.map_or(std::ptr::null_mut(), |count| count.raw),
            UNNAMED
        )))
    }

    pub fn load(&self, ty: Type<'c>, pointer: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildLoad2(self.raw, ty.raw, pointer.raw, UNNAMED)))
    }

    pub fn store(&self, value: Value<'c>, pointer: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildStore(self.raw, value.raw, pointer.raw)))
    }

    /// Each pointer comes with its alignment.
    pub fn copy(&self, to: (Value<'c>, u64), from: (Value<'c>, u64), size: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildMemCpy(
            self.raw, to.0.raw, to.1 as u32, from.0.raw, from.1 as u32, size.raw
        )))
    }

    pub fn element_pointer(&self, ty: Type<'c>, pointer: Value<'c>, indices: &[Value<'c>]) -> Value<'c> {
        Value::new(llvm!(LLVMBuildGEP2(
            self.raw,
            ty.raw,
            pointer.raw,
            raw(indices).as_ptr(),
            indices.len() as u32,
            UNNAMED
        )))
    }

    pub fn cast(&self, opcode: Opcode, value: Value<'c>, to: Type<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildCast(self.raw, opcode.0, value.raw, to.raw, UNNAMED)))
    }

    pub fn pointer_cast(&self, pointer: Value<'c>, to: Type<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildPointerCast(self.raw, pointer.raw, to.raw, UNNAMED)))
    }

    pub fn binary(&self, opcode: Opcode, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildBinOp(self.raw, opcode.0, left.raw, right.raw, UNNAMED)))
    }

    pub fn call(&self, function: Value<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        assert!(function.is_function());
        let signature = llvm!(LLVMGlobalGetValueType(function.raw));
        let call = llvm!(LLVMBuildCall2(
            self.raw,
            signature,
            function.raw,
            raw(arguments).as_ptr(),
            arguments.len() as u32,
            UNNAMED
        ));
        llvm!(LLVMSetInstructionCallConv(call, llvm!(LLVMGetFunctionCallConv(function.raw))));
        Value::new(call)
    }

    /// The value after empty inline assembly, which no optimiser looks through.
    pub fn through_assembly(&self, value: Value<'c>, constraints: &str) -> Value<'c> {
        let (signature, text) = (value.ty().from_parameters(&[value.ty()]).raw, constraints.as_ptr().cast());
        let assembly = llvm!(LLVMGetInlineAsm(signature, UNNAMED, 0, text, constraints.len(), 0, 0, 0, 0));
        Value::new(llvm!(LLVMBuildCall2(self.raw, signature, assembly, &value.raw, 1, UNNAMED)))
    }

    /// A struct, an array or a vector of these members.
    pub fn aggregate(&self, ty: Type<'c>, members: &[Value<'c>]) -> Value<'c> {
        let start = ty.undefined();
        let index_type = llvm!(LLVMIntTypeInContext(start.context(), 32));
        members.iter().zip(0..).fold(start, |whole, (member, position)| {
            Value::new(match ty.kind() {
                TypeKind::Vector => {
                    let index = llvm!(LLVMConstInt(index_type, u64::from(position), 0));
                    llvm!(LLVMBuildInsertElement(self.raw, whole.raw, member.raw, index, UNNAMED))
                }
                _ => llvm!(LLVMBuildInsertValue(self.raw, whole.raw, member.raw, position, UNNAMED)),
            })
        })
    }
}

//! The constants that a type can make.

use super::ffi::{Ref, llvm};
use super::{Type, TypeKind, Value};

impl<'c> Type<'c> {
    /// The scalar of this type that has these bits.
    pub fn constant(self, bits: u64) -> Value<'c> {
        let width = match self.kind() {
            TypeKind::Integer(width) => width,
            TypeKind::Half => 16,
            TypeKind::Float => 32,
            TypeKind::Double => 64,
            other => panic!("{other:?} is not a number"),
        };
        let integer = llvm!(LLVMIntTypeInContext(llvm!(LLVMGetTypeContext(self.raw)), width));
        Value::new(llvm!(LLVMConstBitCast(llvm!(LLVMConstInt(integer, bits, 0)), self.raw)))
    }

    pub fn zero(self) -> Value<'c> {
        Value::new(llvm!(LLVMConstNull(self.raw)))
    }

    pub fn undefined(self) -> Value<'c> {
        Value::new(llvm!(LLVMGetUndef(self.raw)))
    }

    /// A constant array of this pointer type, which holds the addresses of `globals`.
    pub fn array_of(self, globals: &[Value<'c>]) -> Value<'c> {
        let raw: Vec<Ref> =
            globals.iter().map(|global| llvm!(LLVMConstPointerCast(global.raw, self.raw))).collect();
        Value::new(llvm!(LLVMConstArray2(self.raw, raw.as_ptr(), raw.len() as u64)))
    }
}

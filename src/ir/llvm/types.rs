//! Types.

use std::marker::PhantomData;

use super::Context;
use super::ffi::{self, Ref, llvm};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type<'c> {
    pub(super) raw: Ref,
    context: PhantomData<&'c Context>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Void,
    Half,
    Float,
    Double,
    Integer(u32),
    Struct,
    Array,
    /// With its address space.
    Pointer(u32),
    Vector,
    /// A type of the target's own, such as a SPIR-V matrix.
    Extension,
    Other,
}

impl Context {
    pub fn integer(&self, bits: u32) -> Type<'_> {
        Type::new(llvm!(LLVMIntTypeInContext(self.raw, bits)))
    }

    pub fn void(&self) -> Type<'_> {
        Type::new(llvm!(LLVMVoidTypeInContext(self.raw)))
    }

    pub fn pointer(&self, address_space: u32) -> Type<'_> {
        Type::new(llvm!(LLVMPointerTypeInContext(self.raw, address_space)))
    }
}

impl<'c> Type<'c> {
    pub(super) fn new(raw: Ref) -> Self {
        Self { raw, context: PhantomData }
    }

    /// Follows `LLVMTypeKind`.
    pub fn kind(self) -> TypeKind {
        match llvm!(LLVMGetTypeKind(self.raw)) {
            0 => TypeKind::Void,
            1 => TypeKind::Half,
            2 => TypeKind::Float,
            3 => TypeKind::Double,
            8 => TypeKind::Integer(llvm!(LLVMGetIntTypeWidth(self.raw))),
            10 => TypeKind::Struct,
            11 => TypeKind::Array,
            12 => TypeKind::Pointer(llvm!(LLVMGetPointerAddressSpace(self.raw))),
            13 => TypeKind::Vector,
            20 => TypeKind::Extension,
            _ => TypeKind::Other,
        }
    }

    pub fn members(self) -> Option<Vec<Self>> {
        let repeated = |count: usize| vec![Self::new(llvm!(LLVMGetElementType(self.raw))); count];
        Some(match self.kind() {
            TypeKind::Struct => (0..llvm!(LLVMCountStructElementTypes(self.raw)))
                .map(|position| Self::new(llvm!(LLVMStructGetTypeAtIndex(self.raw, position))))
                .collect(),
            TypeKind::Array => repeated(llvm!(LLVMGetArrayLength2(self.raw)) as usize),
            TypeKind::Vector => repeated(llvm!(LLVMGetVectorSize(self.raw)) as usize),
            _ => return None,
        })
    }

    /// The type of a function that returns this.
    pub fn from_parameters(self, parameters: &[Self]) -> Self {
        let raw: Vec<Ref> = parameters.iter().map(|parameter| parameter.raw).collect();
        Self::new(llvm!(LLVMFunctionType(self.raw, raw.as_ptr(), raw.len() as u32, 0)))
    }
}

impl std::fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&ffi::message(llvm!(LLVMPrintTypeToString(self.raw))))
    }
}

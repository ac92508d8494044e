//! Values: globals, constants and instructions.

use std::marker::PhantomData;

use super::ffi::{self, Ref, api, c_string, llvm};
use super::{Context, Type, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value<'c> {
    pub(super) raw: Ref,
    context: PhantomData<&'c Context>,
}

/// `LLVMLinkage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Linkage(i32);

impl Linkage {
    pub const EXTERNAL: Self = Self(0);
    pub const AVAILABLE_EXTERNALLY: Self = Self(1);
    pub const LINK_ONCE: Self = Self(2);
    pub const LINK_ONCE_ODR: Self = Self(3);
    pub const WEAK: Self = Self(5);
    pub const WEAK_ODR: Self = Self(6);
    pub const APPENDING: Self = Self(7);
    pub const INTERNAL: Self = Self(8);
    pub const PRIVATE: Self = Self(9);
    pub const EXTERNAL_WEAK: Self = Self(12);

    pub fn is_local(self) -> bool {
        self == Self::INTERNAL || self == Self::PRIVATE
    }
}

/// `LLVMOpcode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opcode(pub(super) i32);

impl Opcode {
    pub const RETURN: Self = Self(1);
    pub const BRANCH: Self = Self(2);
    pub const ADD: Self = Self(8);
    pub const FLOAT_ADD: Self = Self(9);
    pub const FLOAT_SUBTRACT: Self = Self(11);
    pub const FLOAT_MULTIPLY: Self = Self(13);
    pub const UNSIGNED_DIVIDE: Self = Self(14);
    pub const SIGNED_DIVIDE: Self = Self(15);
    pub const UNSIGNED_REMAINDER: Self = Self(17);
    pub const SIGNED_REMAINDER: Self = Self(18);
    pub const FLOAT_REMAINDER: Self = Self(19);
    pub const SHIFT_LEFT: Self = Self(20);
    pub const OR: Self = Self(24);
    pub const ALLOCA: Self = Self(26);
    pub const LOAD: Self = Self(27);
    pub const STORE: Self = Self(28);
    pub const GET_ELEMENT_PTR: Self = Self(29);
    pub const TRUNC: Self = Self(30);
    pub const ZERO_EXTEND: Self = Self(31);
    pub const SIGN_EXTEND: Self = Self(32);
    pub const INT_TO_PTR: Self = Self(40);
    pub const BIT_CAST: Self = Self(41);
    pub const INTEGER_COMPARE: Self = Self(42);
    const FLOAT_COMPARE: Self = Self(43);
    pub const PHI: Self = Self(44);
    pub const CALL: Self = Self(45);
    pub const SELECT: Self = Self(46);
    pub const EXTRACT_ELEMENT: Self = Self(50);
    pub const FENCE: Self = Self(55);
    pub const COMPARE_EXCHANGE: Self = Self(56);
    pub const ATOMIC_UPDATE: Self = Self(57);
    pub const ADDRESS_SPACE_CAST: Self = Self(60);
}

/// `LLVMValueKind`.
mod kind {
    pub const FUNCTION: i32 = 5;
    pub const ALIAS: i32 = 6;
    pub const VARIABLE: i32 = 8;
    pub const CONSTANT_EXPRESSION: i32 = 10;
    pub const CONSTANT_ARRAY: i32 = 11;
    pub const CONSTANT_VECTOR: i32 = 13;
    pub const UNDEF: i32 = 14;
    pub const CONSTANT_INT: i32 = 18;
    pub const CONSTANT_FLOAT: i32 = 19;
    pub const CONSTANT_NULL: i32 = 20;
    pub const INLINE_ASSEMBLY: i32 = 23;
    pub const INSTRUCTION: i32 = 24;
    pub const POISON: i32 = 25;
}

impl<'c> Value<'c> {
    pub(super) fn new(raw: Ref) -> Self {
        Self { raw, context: PhantomData }
    }

    pub(super) fn nullable(raw: Ref) -> Option<Self> {
        (!raw.is_null()).then(|| Self::new(raw))
    }

    pub(super) fn context(self) -> Ref {
        llvm!(LLVMGetTypeContext(self.ty().raw))
    }

    fn kind(self) -> i32 {
        llvm!(LLVMGetValueKind(self.raw))
    }

    pub fn is_function(self) -> bool {
        self.kind() == kind::FUNCTION
    }

    pub fn is_variable(self) -> bool {
        self.kind() == kind::VARIABLE
    }

    pub fn is_global(self) -> bool {
        matches!(self.kind(), kind::FUNCTION | kind::ALIAS | kind::VARIABLE)
    }

    pub fn is_instruction(self) -> bool {
        self.kind() == kind::INSTRUCTION
    }

    /// A constant expression or aggregate, whose operands are constants.
    pub fn is_compound_constant(self) -> bool {
        (kind::CONSTANT_EXPRESSION..=kind::CONSTANT_VECTOR).contains(&self.kind())
    }

    pub fn is_undefined(self) -> bool {
        matches!(self.kind(), kind::UNDEF | kind::POISON)
    }

    pub fn ty(self) -> Type<'c> {
        Type::new(llvm!(LLVMTypeOf(self.raw)))
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetValueName2(self.raw, &mut length));
        ffi::text(start, length)
    }

    pub fn set_name(self, name: &str) {
        llvm!(LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()));
    }

    /// A variable's operand is its initializer, and a call's last is its callee.
    pub fn operands(self) -> impl DoubleEndedIterator<Item = Self> {
        let count =
            if llvm!(LLVMIsAUser(self.raw)).is_null() { 0 } else { llvm!(LLVMGetNumOperands(self.raw)) };
        (0..count as u32)
            .filter_map(move |position| Self::nullable(llvm!(LLVMGetOperand(self.raw, position))))
    }

    pub fn operand(self, position: usize) -> Option<Self> {
        self.operands().nth(position)
    }

    pub fn set_operand(self, position: usize, value: Self) {
        assert!(self.is_instruction() && self.operand(position).is_some());
        llvm!(LLVMSetOperand(self.raw, position as u32, value.raw));
    }

    /// A user appears once for each use. Constants that nothing refers to may linger here.
    pub fn users(self) -> Vec<Self> {
        let uses = ffi::walk(llvm!(LLVMGetFirstUse(self.raw)), api().LLVMGetNextUse);
        uses.map(|used| Self::new(llvm!(LLVMGetUser(used)))).collect()
    }

    /// Whether it is one of those.
    pub fn is_unused_constant(self) -> bool {
        self.is_compound_constant() && self.users().into_iter().all(Self::is_unused_constant)
    }

    pub fn replace_uses(self, with: Self) {
        assert_eq!(self.ty(), with.ty());
        llvm!(LLVMReplaceAllUsesWith(self.raw, with.raw));
    }

    /// Removes an instruction, a function or a variable. Anything that still used it gets `undef`.
    pub fn erase(self) {
        if self.ty().kind() != TypeKind::Void {
            self.replace_uses(self.ty().undefined());
        }
        match self.kind() {
            kind::INSTRUCTION => llvm!(LLVMInstructionEraseFromParent(self.raw)),
            kind::FUNCTION => llvm!(LLVMDeleteFunction(self.raw)),
            kind::VARIABLE => llvm!(LLVMDeleteGlobal(self.raw)),
            other => panic!("a value of kind {other} cannot be erased"),
        }
    }

    /// Of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            kind::INSTRUCTION => Some(Opcode(llvm!(LLVMGetInstructionOpcode(self.raw)))),
            kind::CONSTANT_EXPRESSION => Some(Opcode(llvm!(LLVMGetConstOpcode(self.raw)))),
            _ => None,
        }
    }

    pub fn predicate(self) -> Option<i32> {
        match self.opcode()? {
            Opcode::INTEGER_COMPARE => Some(llvm!(LLVMGetICmpPredicate(self.raw))),
            Opcode::FLOAT_COMPARE => Some(llvm!(LLVMGetFCmpPredicate(self.raw))),
            _ => None,
        }
    }

    /// The type that an `alloca` allocates, that a GEP steps through, or that a global holds.
    pub fn pointee(self) -> Option<Type<'c>> {
        Some(Type::new(match self.opcode() {
            Some(Opcode::ALLOCA) => llvm!(LLVMGetAllocatedType(self.raw)),
            Some(Opcode::GET_ELEMENT_PTR) => llvm!(LLVMGetGEPSourceElementType(self.raw)),
            _ if self.is_global() => llvm!(LLVMGlobalGetValueType(self.raw)),
            _ => return None,
        }))
    }

    pub fn callee(self) -> Option<Self> {
        self.operands().next_back().filter(|_| self.opcode() == Some(Opcode::CALL))
    }

    /// Whether it calls the function, and does not also pass it on.
    pub fn is_call_of(self, function: Self) -> bool {
        self.callee() == Some(function) && !self.operands().rev().skip(1).any(|it| it == function)
    }

    /// The text of the inline assembly that a call runs.
    pub fn assembly(self) -> Option<String> {
        let (callee, mut length) = (self.callee().filter(|it| it.kind() == kind::INLINE_ASSEMBLY)?, 0);
        let start = llvm!(LLVMGetInlineAsmAsmString(callee.raw, &mut length));
        Some(ffi::text(start, length))
    }

    /// The signature with which a call goes through a pointer.
    pub fn indirect_signature(self) -> Option<Type<'c>> {
        let callee = self.callee()?;
        let is_direct = callee.is_global() || callee.kind() == kind::INLINE_ASSEMBLY;
        (!is_direct).then(|| Type::new(llvm!(LLVMGetCalledFunctionType(self.raw))))
    }

    /// Looks through casts, and through GEPs that do not move.
    pub fn without_casts(self) -> Self {
        let stays = match self.opcode() {
            Some(Opcode::BIT_CAST | Opcode::ADDRESS_SPACE_CAST) => true,
            Some(Opcode::GET_ELEMENT_PTR) => self.operands().skip(1).all(|index| index.bits() == Some(0)),
            _ => false,
        };
        self.operand(0).filter(|_| stays).map_or(self, Self::without_casts)
    }

    /// The bits of a constant number or null pointer, if they fit.
    pub fn bits(self) -> Option<u64> {
        let width = match (self.kind(), self.ty().kind()) {
            (kind::CONSTANT_NULL, _) => return Some(0),
            (kind::CONSTANT_INT, TypeKind::Integer(width @ ..=64)) => width,
            (kind::CONSTANT_FLOAT, TypeKind::Half) => 16,
            (kind::CONSTANT_FLOAT, TypeKind::Float) => 32,
            (kind::CONSTANT_FLOAT, TypeKind::Double) => 64,
            _ => return None,
        };
        let integer = llvm!(LLVMIntTypeInContext(self.context(), width));
        Some(llvm!(LLVMConstIntGetZExtValue(llvm!(LLVMConstBitCast(self.raw, integer)))))
    }

    /// A constant integer, with its sign.
    pub fn signed(self) -> Option<i64> {
        self.bits()
            .filter(|_| self.kind() == kind::CONSTANT_INT)
            .map(|_| llvm!(LLVMConstIntGetSExtValue(self.raw)))
    }

    /// The bytes of a constant array of numbers, such as a string.
    pub fn as_text(self) -> Option<Vec<u8>> {
        let (array, mut length) = (Self::nullable(llvm!(LLVMIsAConstantDataArray(self.raw)))?, 0);
        let start = llvm!(LLVMGetRawDataValues(array.raw, &mut length));
        Some(ffi::bytes(start, length))
    }

    /// A member of a constant aggregate, however LLVM stores it.
    pub fn element(self, position: usize) -> Option<Self> {
        let is_constant =
            (kind::CONSTANT_ARRAY..kind::CONSTANT_INT).contains(&self.kind()) || self.is_undefined();
        let is_aggregate = matches!(self.ty().kind(), TypeKind::Struct | TypeKind::Array | TypeKind::Vector);
        if is_constant && is_aggregate {
            Self::nullable(llvm!(LLVMGetAggregateElement(self.raw, position as u32)))
        } else {
            None
        }
    }

    /// Of an `alloca`, a load, a store or a variable.
    pub fn set_alignment(self, bytes: usize) {
        assert!(
            self.is_variable()
                || matches!(self.opcode(), Some(Opcode::ALLOCA | Opcode::LOAD | Opcode::STORE))
        );
        llvm!(LLVMSetAlignment(self.raw, bytes as u32));
    }

    fn global(self) -> Ref {
        assert!(self.is_global());
        self.raw
    }

    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.global())) != 0
    }

    pub fn linkage(self) -> Linkage {
        Linkage(llvm!(LLVMGetLinkage(self.global())))
    }

    /// Also takes it out of its comdat, which would tie its fate to other symbols'.
    pub fn set_linkage(self, linkage: Linkage) {
        llvm!(LLVMSetLinkage(self.global(), linkage.0));
        if self.kind() != kind::ALIAS {
            llvm!(LLVMSetComdat(self.raw, std::ptr::null_mut()));
        }
    }

    /// Visible to the host, and yet not replaceable by another module's definition.
    pub fn make_protected(self) {
        const PROTECTED: i32 = 2;
        llvm!(LLVMSetVisibility(self.global(), PROTECTED));
    }

    /// Whether only its content matters, as with a string literal.
    pub fn has_no_identity(self) -> bool {
        const GLOBAL_UNNAMED_ADDRESS: i32 = 2;
        llvm!(LLVMGetUnnamedAddress(self.global())) == GLOBAL_UNNAMED_ADDRESS
    }

    pub fn is_constant(self) -> bool {
        self.is_variable() && llvm!(LLVMIsGlobalConstant(self.raw)) != 0
    }

    pub fn initializer(self) -> Option<Self> {
        if self.is_variable() { Self::nullable(llvm!(LLVMGetInitializer(self.raw))) } else { None }
    }

    pub fn set_initializer(self, value: Self) {
        assert!(self.is_variable());
        llvm!(LLVMSetInitializer(self.raw, value.raw));
    }

    pub fn set_section(self, section: &str) {
        assert!(self.is_variable());
        llvm!(LLVMSetSection(self.raw, c_string(section).as_ptr()));
    }
}

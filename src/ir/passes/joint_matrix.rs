//! SPIR-V's access chain must start at a matrix, and not at the C++ struct that wraps one.

use super::identifier;
use crate::ir::llvm::{Builder, Module, Opcode, Type, TypeKind, Value};

pub fn unwrap_matrices(module: &Module) {
    for function in
        module.functions().filter(|function| identifier(&function.name()) == Some("__spirv_AccessChain"))
    {
        for call in function.users().into_iter().filter(|user| user.opcode() == Some(Opcode::CALL)) {
            // `bfloat16` and `tf32` elements are structs too, and a GEP to their first member must go.
            bypass_still_geps(call);
            if call.users().is_empty() {
                call.erase();
            } else if let Some(matrix) = call.operand(0) {
                unwrap(matrix.without_casts());
            }
        }
    }
}

fn bypass_still_geps(pointer: Value) {
    for gep in pointer.users().into_iter().filter(|user| user.opcode() == Some(Opcode::GET_ELEMENT_PTR)) {
        if gep.operands().skip(1).all(|index| index.bits() == Some(0)) {
            gep.replace_uses(pointer);
            gep.erase();
        }
    }
}

fn wrapped_matrix(ty: Type) -> Option<Type> {
    match ty.members()?[..] {
        [inner] if inner.kind() == TypeKind::Extension => Some(inner),
        [inner] if inner.kind() == TypeKind::Struct => wrapped_matrix(inner),
        _ => None,
    }
}

fn unwrap(wrapper: Value) {
    let allocated = wrapper.pointee().filter(|_| wrapper.opcode() == Some(Opcode::ALLOCA));
    let Some(matrix) = allocated.filter(|ty| ty.kind() == TypeKind::Struct).and_then(wrapped_matrix) else {
        return;
    };
    let casts = wrapper.users().into_iter().filter(|user| user.opcode() == Some(Opcode::ADDRESS_SPACE_CAST));
    casts.chain([wrapper]).for_each(bypass_still_geps);
    wrapper.replace_uses(Builder::before(wrapper).alloca(matrix, None));
    wrapper.erase();
}

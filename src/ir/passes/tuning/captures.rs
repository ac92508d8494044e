//! Reads a captured struct from the kernel's parameter, and not from a copy on each work-item's stack.
//!
//! A kernel first builds its function object from its parameters. The optimiser takes that apart again, unless it has an
//! array with an index that is known only at run time.
//!
//! It is sound where the copy is the only write to those bytes, the parameter is never written, no address gets away,
//! and each read is known to lie wholly in one copy or outside all of them.

use std::ops::Range;

use super::{is_captured, is_copy, is_only_read, optimised};
use crate::ir::llvm::{Builder, Module, Opcode, TypeKind, Value};

/// An instruction that reads or writes a variable.
struct Access<'c> {
    user: Value<'c>,
    pointer: Value<'c>,
    /// The bytes that it stays within, if that is known.
    bytes: Option<Range<i64>>,
    is_write: bool,
}

/// What is known of a pointer into a variable.
#[derive(Clone)]
enum Place {
    At(i64),
    /// In the array that has these bytes.
    Within(Range<i64>),
    Anywhere,
}

pub fn apply(module: &Module) {
    for kernel in optimised(module).into_iter().filter(|function| function.is_kernel()) {
        // The kernel may copy from its function object again, which is then a copy of the parameter.
        while kernel.instructions().any(|it| it.is(Opcode::ALLOCA) && forward(module, kernel, it).is_some()) {
        }
    }
}

fn step(module: &Module, place: Place, element: Value) -> Option<Place> {
    let Place::At(mut offset) = place else { return Some(place) };
    let (mut ty, mut indices) = (element.pointee()?, element.operands().skip(1));
    let Some(first) = indices.next()?.signed() else { return Some(Place::Anywhere) };
    offset = offset.checked_add(first.checked_mul(module.size_of(ty) as i64)?)?;
    for index in indices {
        let members = module.members(ty)?;
        match index.signed().and_then(|at| members.get(usize::try_from(at).ok()?)) {
            Some(&(start, member)) => (offset, ty) = (offset + start as i64, member),
            None if ty.kind() == TypeKind::Array => {
                return Some(Place::Within(offset..offset + module.size_of(ty) as i64));
            }
            None => return Some(Place::Anywhere),
        }
    }
    Some(Place::At(offset))
}

/// Fails if the address gets away.
fn collect<'c>(
    module: &Module<'c>,
    pointer: Value<'c>,
    place: &Place,
    found: &mut Vec<Access<'c>>,
) -> Option<()> {
    for user in pointer.users() {
        let (size, is_write) = match user.opcode()? {
            Opcode::GET_ELEMENT_PTR => {
                // A step from an element could leave its array.
                let leaves = matches!(place, Place::Within(_)) && user.operand(1)?.bits() != Some(0);
                let next = if leaves { Place::Anywhere } else { step(module, place.clone(), user)? };
                collect(module, user, &next, found)?;
                continue;
            }
            Opcode::ADDRESS_SPACE_CAST => {
                collect(module, user, place, found)?;
                continue;
            }
            _ if user.calls("llvm.lifetime.") => continue,
            _ if user.is_plain_load() => (Some(module.stored_size_of(user.ty()) as i64), false),
            Opcode::STORE if user.operand(0) != Some(pointer) => {
                (Some(module.stored_size_of(user.operand(0)?.ty()) as i64), true)
            }
            _ if is_copy(user) && user.operand(0) != user.operand(1) => {
                (user.operand(2)?.signed(), user.operand(0) == Some(pointer))
            }
            _ => return None,
        };
        let bytes = match place {
            Place::At(start) => size.map(|size| *start..start + size),
            Place::Within(array) => size.map(|_| array.clone()),
            Place::Anywhere => None,
        };
        found.push(Access { user, pointer, bytes, is_write });
    }
    Some(())
}

/// The parameter that a pointer is a constant offset of, and that offset.
fn in_parameter<'c>(module: &Module<'c>, kernel: Value<'c>, pointer: Value<'c>) -> Option<(Value<'c>, i64)> {
    if is_captured(kernel, pointer) {
        return is_only_read(pointer).then_some((pointer, 0));
    }
    let is_cast = pointer.is(Opcode::ADDRESS_SPACE_CAST);
    let inner = pointer.operand(0).filter(|_| is_cast || pointer.is(Opcode::GET_ELEMENT_PTR))?;
    let (parameter, offset) = in_parameter(module, kernel, inner)?;
    match if is_cast { Place::At(offset) } else { step(module, Place::At(offset), pointer)? } {
        Place::At(offset) => Some((parameter, offset)),
        _ => None,
    }
}

/// Removes one copy from a parameter into the variable.
fn forward<'c>(module: &Module<'c>, kernel: Value<'c>, variable: Value<'c>) -> Option<()> {
    let mut accesses = Vec::new();
    collect(module, variable, &Place::At(0), &mut accesses)?;
    let (writes, reads): (Vec<_>, Vec<_>) = accesses.iter().partition(|access| access.is_write);
    writes.iter().filter(|write| is_copy(write.user)).find_map(|copy| {
        let (parameter, offset) = in_parameter(module, kernel, copy.user.operand(1)?)?;
        let bytes = copy
            .bytes
            .clone()
            .filter(|bytes| Some(bytes.end - bytes.start) == copy.user.operand(2).and_then(Value::signed))?;
        let is_apart = |other: &Access| {
            other.bytes.as_ref().is_some_and(|it| it.end <= bytes.start || it.start >= bytes.end)
        };
        // With no other write, any other byte is undefined.
        let is_inside = |read: &Access| {
            read.bytes.as_ref().map_or(writes.len() == 1, |it| bytes.start <= it.start && it.end <= bytes.end)
        };
        let is_sound = writes.iter().all(|write| write.user == copy.user || is_apart(write))
            && reads.iter().all(|read| is_inside(read) || is_apart(read));
        is_sound.then(|| {
            let position = kernel.parameters().iter().position(|it| *it == parameter).unwrap_or_default();
            let shift = offset - bytes.start;
            let alignment = 1 << (kernel.parameter_alignment(position) | shift as u64).trailing_zeros();
            for read in reads.iter().filter(|read| is_inside(read)) {
                redirect(module, read, parameter, shift, alignment);
            }
            copy.user.erase();
        })
    })
}

/// The variable's start lies `shift` bytes from the parameter's, and has that alignment there.
fn redirect<'c>(module: &Module<'c>, read: &Access<'c>, parameter: Value<'c>, shift: i64, alignment: u64) {
    fn rebuilt<'c>(builder: &Builder<'c>, pointer: Value<'c>, start: Value<'c>) -> Value<'c> {
        let Some(inner) = pointer.operand(0).filter(|_| !pointer.is(Opcode::ALLOCA)) else { return start };
        let inner = rebuilt(builder, inner, start);
        pointer.pointee().map_or(inner, |ty| {
            builder.element_pointer(ty, inner, &Vec::from_iter(pointer.operands().skip(1)))
        })
    }
    let (context, user, builder) = (module.context, read.user, Builder::before(read.user));
    let start =
        builder.element_pointer(context.integer(8), parameter, &[context.integer(64).constant(shift as u64)]);
    let pointer = rebuilt(&builder, read.pointer, start);
    if let [to, _, size, ..] = Vec::from_iter(user.operands())[..] {
        builder.copy(
            (to, user.argument_alignment(0)),
            (pointer, alignment.min(user.argument_alignment(1))),
            size,
        );
        user.erase();
    } else {
        user.set_operand(0, pointer);
        user.set_alignment(user.alignment().min(alignment as usize));
        // They spoke of the variable.
        ["alias.scope", "noalias"].into_iter().for_each(|name| user.remove_annotation(name));
    }
}

//! Tells atomics and casts which memory a generic pointer is in, so that they need not ask at run time.
//!
//! The back end does that for loads and stores alone. It is sound where every origin of the pointer is in one memory.

use super::{GENERIC, GLOBAL, LOCAL, is_captured, is_only_read, optimised, origins, space_of};
use crate::ir::llvm::{Builder, Module, NVVM, Value};
use crate::ir::passes::identifier;

const CAST: &str = "__spirv_GenericCastToPtrExplicit_To";

pub fn apply(module: &Module) {
    for function in optimised(module) {
        for call in function.instructions().filter(|it| it.callee().is_some()) {
            let name = call.callee().map(Value::name).unwrap_or_default();
            let is_cast = identifier(&name).is_some_and(|it| it.starts_with(CAST));
            let is_atomic = name.starts_with(&format!("{NVVM}atomic.")) && name.contains(".gen.");
            let Some(pointer) =
                call.operand(0).filter(|it| (is_cast || is_atomic) && space_of(*it) == Some(GENERIC))
            else {
                continue;
            };
            let Some(space) =
                memory_of(function, pointer).filter(|space| is_atomic || space_of(call) == Some(*space))
            else {
                continue;
            };
            let builder = Builder::before(call);
            let specific = builder.pointer_cast(pointer, module.context.pointer(space));
            call.replace_uses(if is_cast { specific } else { atomic_in(module, &builder, call, specific) });
            call.erase();
        }
    }
}

fn memory_of(function: Value, pointer: Value) -> Option<u32> {
    // The host can name no other memory than the global one.
    let is_from_host = |origin: Value| {
        let places = origin.operand(0).filter(|_| origin.is_plain_load()).map(origins);
        places.is_some_and(|places| places.iter().all(|it| is_captured(function, *it) && is_only_read(*it)))
    };
    let mut spaces =
        origins(pointer).into_iter().map(|it| if is_from_host(it) { Some(GLOBAL) } else { space_of(it) });
    let first = spaces.next()??;
    ([GLOBAL, LOCAL].contains(&first) && spaces.all(|space| space == Some(first))).then_some(first)
}

/// The same operation, order and scope. `atomic.add.gen.f.cta.f32.p0` becomes `atomic.add.global.f.cta.f32.p1`.
fn atomic_in<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    call: Value<'c>,
    pointer: Value<'c>,
) -> Value<'c> {
    let (memory, suffix) =
        if space_of(pointer) == Some(GLOBAL) { (".global.", ".p1") } else { (".shared.", ".p3") };
    let mut arguments = Vec::from_iter(call.operands());
    let generic = arguments.pop().expect("a call has a callee");
    arguments[0] = pointer;
    let signature = call.ty().from_parameters(&Vec::from_iter(arguments.iter().map(|it| it.ty())));
    builder.call(
        module.declare(&generic.name().replace(".gen.", memory).replace(".p0", suffix), signature),
        &arguments,
    )
}

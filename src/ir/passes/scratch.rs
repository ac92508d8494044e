//! Work-group scratch memory, by one rule on every target.
//!
//! The runtime keeps the position of a kernel's scratch parameter by the kernel's name, for all
//! images at once. So on every target a scratch kernel ends with that parameter, after all of its
//! original ones, and no other kernel has it. The positions then agree by construction.

use std::collections::{HashMap, HashSet};

use super::{is_reserved, reaching};
use crate::ir::llvm::{Builder, Linkage, Module, NVVM, Opcode, Parameter, Value};
use crate::support::symbols::FREE_FUNCTION_KERNEL;

/// On SPIR, a pointer that holds the memory's address. On the GPUs, the memory itself.
pub const PLACEHOLDER: &str = "__sycl_dynamicLocalMemoryPlaceholder_GV";
/// `"1"` on a kernel that is launched with a scratch size; empty after `group_local_memory`.
const KERNEL_ATTRIBUTE: &str = "sycl-work-group-static";
const PARAMETER_ATTRIBUTE: &str = "sycl-implicit-local-arg";
pub const OMITTED_ARGUMENTS: &str = "sycl_kernel_omit_args";
const WORK_GROUP_MEMORY: u32 = 3;

/// Lists with an item for each parameter, and the width and value of an item that says nothing.
const PARAMETER_LISTS: [(&str, u32, u64); 5] = [
    (OMITTED_ARGUMENTS, 1, 0),
    ("kernel_arg_buffer_location", 32, u32::MAX as u64),
    ("kernel_arg_runtime_aligned", 1, 0),
    ("kernel_arg_exclusive_ptr", 1, 0),
    ("kernel_arg_accessor_ptr", 1, 0),
];
/// The same, where that item is an empty node.
const DECORATIONS: &str = "spirv.ParameterDecorations";

pub fn parameter_of(kernel: Value) -> Option<usize> {
    kernel.marked_parameter(PARAMETER_ATTRIBUTE)
}

/// The front end's own `store parameter, placeholder` at the start of a SPIR kernel.
fn is_publication(user: Value) -> bool {
    user.opcode() == Some(Opcode::STORE)
        && user.operand(1).is_some_and(|to| to.is_variable() && to.name() == PLACEHOLDER)
        && user
            .parent()
            .is_some_and(|kernel| parameter_of(kernel).map(|at| kernel.parameters()[at]) == user.operand(0))
}

fn scratch_kernels<'c>(module: &Module<'c>) -> HashSet<Value<'c>> {
    let users = module.variable(PLACEHOLDER).map(Value::users).unwrap_or_default();
    let reads = users.into_iter().filter(|user| !is_publication(*user));
    let readers = reaching(reads.map(|user| user.parent().unwrap_or(user)));
    let kernels = module.functions().filter(|function| function.is_kernel());
    let scratch = kernels.filter(|&kernel| {
        // The optimiser may have forwarded the parameter past the placeholder.
        let uses = parameter_of(kernel).map(|at| kernel.parameters()[at].users()).unwrap_or_default();
        kernel.attribute(KERNEL_ATTRIBUTE).as_deref() == Some("1")
            || readers.contains(&kernel)
            || !uses.into_iter().all(is_publication)
    });
    scratch.collect()
}

/// Whether the front end removed an argument of a kernel that has, or may turn out to have,
/// scratch memory. A free function kernel bears no mark, and may get it from another file.
pub fn lost_an_argument(module: &Module) -> bool {
    let scratch = scratch_kernels(module);
    let callers = reaching(
        module.functions().filter(|function| function.is_declaration() && !is_reserved(&function.name())),
    );
    module.functions().any(|kernel| {
        let may_have = scratch.contains(&kernel)
            || (callers.contains(&kernel) && kernel.name().contains(FREE_FUNCTION_KERNEL));
        may_have
            && kernel
                .metadata(OMITTED_ARGUMENTS)
                .unwrap_or_default()
                .iter()
                .any(|omitted| omitted.bits() == Some(1))
    })
}

pub fn apply(module: &Module) {
    let scratch = scratch_kernels(module);
    let kernels: Vec<Value> = module.functions().filter(|function| function.is_kernel()).collect();
    let pointer = (!scratch.is_empty()).then(|| pointer_variable(module));
    for kernel in kernels {
        match (pointer.filter(|_| scratch.contains(&kernel)), parameter_of(kernel)) {
            (Some(_), Some(_)) => kernel.set_attribute(KERNEL_ATTRIBUTE, "1"),
            (Some(pointer), None) => add_parameter(module, kernel, pointer),
            (None, Some(position)) => remove_parameter(module, kernel, position),
            (None, None) => kernel.remove_attribute(KERNEL_ATTRIBUTE),
        }
    }
}

/// For NVIDIA, after [`apply`]. Every work-item stores the same address, but the race checker objects
/// to a callee's load. A kernel's own load is forwarded from the store, which a barrier would prevent.
pub fn add_barriers(module: &Module) {
    let Some(pointer) = module.variable(PLACEHOLDER) else { return };
    let (stores, loads): (Vec<Value>, Vec<Value>) =
        pointer.users().into_iter().partition(|user| is_publication(*user));
    if loads.iter().filter_map(|load| load.parent()).all(Value::is_kernel) {
        return;
    }
    let barrier = module.declare(&format!("{NVVM}barrier0"), module.context.void().from_parameters(&[]));
    for store in stores {
        let builder = Builder::before(store);
        builder.store(store.operand(0).expect("a store has a value"), pointer);
        builder.call(barrier, &[]);
        store.erase();
    }
}

/// The variable through which a kernel's callees find the memory.
fn pointer_variable<'c>(module: &Module<'c>) -> Value<'c> {
    let address = module.context.pointer(WORK_GROUP_MEMORY);
    let memory = match module.variable(PLACEHOLDER) {
        Some(pointer) if pointer.pointee() == Some(address) => return pointer,
        Some(memory) => {
            memory.set_name("");
            Some(memory)
        }
        None => None,
    };
    let pointer = module.add_variable(PLACEHOLDER, address.undefined(), WORK_GROUP_MEMORY);
    pointer.set_linkage(Linkage::INTERNAL);
    pointer.set_alignment(module.align_of(address));
    if let Some(memory) = memory {
        let users = reaching([memory]);
        for function in module.functions().filter(|function| users.contains(function)) {
            // It may have been known to read no memory.
            function.remove_attribute("memory");
            load_in_place_of(function, memory, pointer);
        }
        memory.erase();
    }
    pointer
}

fn load_in_place_of<'c>(function: Value<'c>, memory: Value<'c>, pointer: Value<'c>) {
    fn holds(value: Value, memory: Value) -> bool {
        value == memory
            || (value.is_compound_constant() && value.operands().any(|operand| holds(operand, memory)))
    }
    /// A constant cannot hold a loaded value, so each one around the memory becomes instructions.
    fn rebuild<'c>(
        value: Value<'c>,
        builder: &Builder<'c>,
        made: &mut HashMap<Value<'c>, Value<'c>>,
        memory: Value<'c>,
    ) -> Value<'c> {
        if !holds(value, memory) || made.contains_key(&value) {
            return made.get(&value).copied().unwrap_or(value);
        }
        let operands: Vec<Value> =
            value.operands().map(|operand| rebuild(operand, builder, made, memory)).collect();
        let rebuilt = match (value.opcode(), value.pointee(), &operands[..]) {
            (None, ..) => builder.aggregate(value.ty(), &operands),
            (_, Some(stepped), [base, indices @ ..]) => builder.element_pointer(stepped, *base, indices),
            (Some(cast), _, [operand]) => builder.cast(cast, *operand, value.ty()),
            (Some(operation), _, operands) => builder.binary(operation, operands[0], operands[1]),
        };
        made.insert(value, rebuilt);
        rebuilt
    }

    let mut uses = Vec::new();
    for instruction in function.instructions() {
        let operands = instruction.operands().enumerate().filter(|(_, operand)| holds(*operand, memory));
        uses.extend(operands.map(|(position, operand)| (instruction, position, operand)));
    }
    if !uses.is_empty() {
        let builder = Builder::at_start(function);
        let mut made = HashMap::from([(memory, builder.load(memory.ty(), pointer))]);
        for (instruction, position, operand) in uses {
            instruction.set_operand(position, rebuild(operand, &builder, &mut made, memory));
        }
    }
}

/// The GPUs' back ends turn the parameter into an offset in shared memory.
fn add_parameter<'c>(module: &Module<'c>, kernel: Value<'c>, pointer: Value<'c>) {
    let (context, position) = (module.context, kernel.parameters().len());
    let added = Parameter::Added(context.pointer(WORK_GROUP_MEMORY));
    let kernel =
        module.with_parameters(kernel, &Vec::from_iter((0..position).map(Parameter::Kept).chain([added])));
    kernel.mark_parameter(position, PARAMETER_ATTRIBUTE);
    kernel.set_attribute(KERNEL_ATTRIBUTE, "1");
    kernel.remove_attribute("memory");
    Builder::at_start(kernel).store(kernel.parameters()[position], pointer);

    let numbers = PARAMETER_LISTS.map(|(list, width, bits)| (list, context.integer(width).constant(bits)));
    for (list, item) in numbers.into_iter().chain([(DECORATIONS, context.node(&[]))]) {
        if let Some(items) = kernel.metadata(list).filter(|items| !items.is_empty()) {
            kernel.set_metadata(list, &[items, vec![item]].concat());
        }
    }
}

/// The front end gives the parameter to every `group_local_memory` kernel in a file that has
/// scratch memory anywhere. The runtime would pass such a kernel a size of 0, which is an error.
fn remove_parameter<'c>(module: &Module<'c>, kernel: Value<'c>, position: usize) {
    kernel.parameters()[position].users().into_iter().for_each(Value::erase);
    let kernel = module.with_parameters(kernel, &Vec::from_iter((0..position).map(Parameter::Kept)));
    kernel.remove_attribute(KERNEL_ATTRIBUTE);
    for list in PARAMETER_LISTS.map(|(list, ..)| list).into_iter().chain([DECORATIONS]) {
        if let Some([items @ .., _]) = kernel.metadata(list).as_deref() {
            kernel.set_metadata(list, items);
        }
    }
}

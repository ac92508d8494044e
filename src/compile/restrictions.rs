//! Looks in a device compile's IR for what the front end would have rejected, or marked, had a
//! precompiled header not kept it from seeing all the code. A plain compile then has the last word.

use std::collections::{HashMap, HashSet};

use crate::diag::demangle;
use crate::llvm::{Module, Opcode, TypeKind, Value};
use crate::passes::{identifier, is_reserved};
use crate::pch::reach::is_c_math;
use crate::words::listed;

/// The C++ runtime's part in exceptions, RTTI, allocation and guarded initialisation.
const RUNTIME: &str = "__cxa_* __gxx_* __dynamic_cast _Unwind_* _ZTI* _ZTV* _ZGV* _Zn* _Zd*";
/// How the mangled names of SYCL's and the standard library's entities start.
const LIBRARIES: &str =
    "_ZN4sycl* _ZNK4sycl* _ZZZN4sycl* _ZZN4sycl* _ZZNK4sycl* _ZSt* _ZNSt* _ZNKSt* _ZZSt* _ZZNSt* _ZZNKSt*";
/// These two are the kernel bodies in SYCL's headers that a precompiled header leaves visible.
const ROUNDED_RANGE_KERNELS: &str =
    "_ZNK4sycl3_V16detail18RoundedRangeKernel* _ZNK4sycl3_V16detail24RoundedRangeKernelWithKH*";
const VISIBLE_LAMBDAS: &str = "_ZZN4sycl3_V17handler* _ZZN4sycl3_V16detail* _ZZZN4sycl3_V16detail*";

fn callees(function: Value) -> impl Iterator<Item = Value> {
    let calls = function.instructions().filter(|instruction| instruction.opcode() == Some(Opcode::CALL));
    calls.filter_map(|call| call.operands().next_back()).filter(|callee| callee.is_function())
}

/// What optimisation cannot have hidden: the use of something that only the host's libraries define.
pub fn uses_host_library(module: &Module) -> Option<String> {
    module.globals().find_map(|global| {
        let name = global.name();
        let is_state = global.is_variable() && !global.is_constant();
        (listed(RUNTIME, &name) || listed(LIBRARIES, &name) && (global.is_declaration() || is_state))
            .then(|| format!("its device code uses '{}'", demangle(&name)))
    })
}

/// For IR that no pass has run on.
pub fn first_doubt(module: &Module) -> Option<String> {
    let judged = seen_by_front_end(module);
    let in_function = |function: Value| {
        let doubt =
            doubt_about(function).filter(|_| !(function.is_declaration() && judged.contains(&function)))?;
        Some(format!("'{}' {doubt}", demangle(&function.name())))
    };
    uses_host_library(module)
        .or_else(|| module.functions().find_map(in_function))
        .or_else(|| is_recursive(module).then(|| "its device code is recursive".into()))
}

/// The functions that it reached without going through a hidden one.
fn seen_by_front_end<'c>(module: &Module<'c>) -> HashSet<Value<'c>> {
    let mut pending = Vec::from_iter(module.functions().filter(|function| function.is_kernel()));
    let mut seen = HashSet::new();
    while let Some(function) = pending.pop() {
        let name = function.name();
        if (!listed(LIBRARIES, &name) || listed(ROUNDED_RANGE_KERNELS, &name)) && seen.insert(function) {
            pending.extend(callees(function));
        }
    }
    seen
}

fn doubt_about(function: Value) -> Option<&'static str> {
    let name = function.name();
    if function.is_declaration() {
        // The front end refuses this builtin, but only where it sees its use.
        if name.starts_with("llvm.lround.") {
            return Some("is not supported");
        }
        return (!is_reserved(&name) && !identifier(&name).is_some_and(is_c_math))
            .then_some("is not defined");
    }
    let is_hidden_body = |callee: Value| {
        let name = callee.name();
        listed(LIBRARIES, &name)
            && demangle(&name).contains("::operator()")
            && !listed(ROUNDED_RANGE_KERNELS, &name)
            && !listed(VISIBLE_LAMBDAS, &name)
    };
    let is_too_wide = |value: Value| matches!(value.ty().kind(), TypeKind::Integer(65..));
    if function.is_variadic() {
        Some("is variadic")
    } else if function.instructions().any(|instruction| instruction.indirect_signature().is_some()) {
        Some("calls through a pointer")
    } else if function.instructions().any(is_too_wide) {
        Some("has a 128-bit integer")
    } else if function.metadata("sycl_explicit_simd").is_some() {
        Some("is ESIMD code")
    } else if name.contains("22parallel_for_work_item")
        && name.starts_with("_ZNK4sycl3_V15group")
        && function.metadata("parallel_for_work_item").is_none()
    {
        Some("is not marked as a work-item's code")
    } else {
        (function.is_kernel() && callees(function).any(is_hidden_body)).then_some("has a hidden body")
    }
}

/// Takes away the functions that call no remaining one, until only cycles could be left.
fn is_recursive(module: &Module) -> bool {
    let mut callers: HashMap<Value, Vec<Value>> = HashMap::new();
    let mut waiting: HashMap<Value, usize> = HashMap::new();
    for function in module.functions() {
        let callees: HashSet<Value> = callees(function).collect();
        waiting.insert(function, callees.len());
        callees.into_iter().for_each(|callee| callers.entry(callee).or_default().push(function));
    }
    let mut done = Vec::from_iter(module.functions().filter(|function| waiting[function] == 0));
    while let Some(function) = done.pop() {
        for caller in callers.remove(&function).unwrap_or_default() {
            let count = waiting.get_mut(&caller).expect("every function is counted");
            *count -= 1;
            done.extend((*count == 0).then_some(caller));
        }
    }
    waiting.values().any(|&count| count > 0)
}

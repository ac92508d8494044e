//! Decides from a device compile's unoptimised IR whether a precompiled header may have hidden an error.
//!
//! The front end checks the functions that it can reach from a kernel, and it does not look behind a
//! hidden one. So all of the user's code must be within its reach, and the libraries' code beyond that
//! must have nothing that SYCL could forbid. Otherwise a plain compile has the last word. A call to an
//! undefined function needs no look: the front end finds that in another way, also behind hidden ones.

use std::collections::{HashMap, HashSet};

use crate::formats::precompiled_header::Visible;
use crate::ir::llvm::{Module, Opcode, TypeKind, Value};
use crate::ir::passes::{SOURCE_PATH, is_librarys};
use crate::support::symbols::demangle;
use crate::support::words::listed;

/// The offset of a function or of inline assembly in all that the compile read, which a precompiled
/// header changes. No later process can use it for a message.
pub(super) const LOCATION: &str = "srcloc";

/// The C++ runtime's part in exceptions, RTTI, allocation and guarded initialisation.
const RUNTIME: &[&str] = &[
    "__cxa_*", "__gxx_*", "__dynamic_cast", "_Unwind_*", "_ZTI*", "_ZTV*", "_ZGV*", "_Znw*", "_Zna*",
    "_Zdl*", "_Zda*",
];

/// Where a function's text is, by the location that clang gives it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Text {
    Users,
    /// In a library's header that the front end's search sees.
    Visible,
    Hidden,
    /// The front end made it up.
    None,
}

fn text_of(function: Value, visible: &Visible) -> Text {
    match function.metadata(LOCATION).and_then(|items| items.first()?.bits()) {
        None => Text::None,
        Some(location) if visible.has(location) => Text::Visible,
        // The search finds a template's instances through its first declaration, which may be a hidden one.
        Some(location) if Visible::is_precompiled(location) || is_librarys(&function.name()) => Text::Hidden,
        Some(_) => Text::Users,
    }
}

fn callees(function: Value) -> impl Iterator<Item = Value> {
    let calls = function.instructions().filter(|instruction| instruction.opcode() == Some(Opcode::CALL));
    calls.filter_map(|call| call.operands().next_back()).filter(|callee| callee.is_function())
}

pub fn first_doubt(module: &Module, visible: &Visible) -> Option<String> {
    let reached = reached_by_front_end(module, visible);
    let in_function = |function: Value| {
        let doubt = match text_of(function, visible) {
            Text::Users if !reached.contains(&function) => Some("is called by a library's function"),
            _ => doubt_about(function, visible),
        };
        Some(format!("'{}' {}", demangle(&function.name()), doubt?))
    };
    let is_unplaced = |function: Value| function.is_kernel() && text_of(function, visible) == Text::None;
    let unplaced = module.functions().any(is_unplaced).then(|| "its functions have no locations".into());
    unplaced
        .or_else(|| uses_host_library(module))
        .or_else(|| module.functions().filter(|function| !function.is_declaration()).find_map(in_function))
        .or_else(|| is_recursive(module).then(|| "its device code is recursive".into()))
}

/// The use of something that only the host's libraries define.
fn uses_host_library(module: &Module) -> Option<String> {
    module.globals().find_map(|global| {
        let (name, is_state) = (global.name(), global.is_variable() && !global.is_constant());
        (listed(RUNTIME, &name) || is_librarys(&name) && (global.is_declaration() || is_state))
            .then(|| format!("its device code uses '{}'", demangle(&name)))
    })
}

/// The functions that it reached without going through a hidden one.
fn reached_by_front_end<'c>(module: &Module<'c>, visible: &Visible) -> HashSet<Value<'c>> {
    let is_root = |function: &Value| function.is_kernel() || function.attribute(SOURCE_PATH).is_some();
    let mut pending = Vec::from_iter(module.functions().filter(is_root));
    let mut reached = HashSet::new();
    while let Some(function) = pending.pop() {
        if reached.insert(function) && (function.is_kernel() || text_of(function, visible) != Text::Hidden) {
            pending.extend(callees(function));
        }
    }
    reached
}

fn doubt_about(function: Value, visible: &Visible) -> Option<&'static str> {
    let is_hidden_body = |callee: Value| {
        text_of(callee, visible) == Text::Hidden && demangle(&callee.name()).contains("::operator()")
    };
    let is_too_wide = |value: Value| matches!(value.ty().kind(), TypeKind::Integer(65..));
    if function.is_variadic() {
        Some("is variadic")
    } else if function.instructions().any(|instruction| instruction.indirect_signature().is_some()) {
        Some("calls through a pointer")
    } else if function.instructions().any(is_too_wide) {
        Some("has a 128-bit integer")
    } else if callees(function).any(|callee| callee.name().starts_with("llvm.lround.")) {
        Some("calls a builtin that may not be supported")
    } else if function.metadata("sycl_explicit_simd").is_some() {
        Some("is ESIMD code")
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

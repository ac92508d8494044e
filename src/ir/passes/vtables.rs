//! A device compile writes a class's vtable only if the file has its first out-of-line virtual function
//! and a kernel constructs it. Elsewhere a constructor stores an address that no object defines.

use crate::ir::llvm::{Linkage, Module, Value};

/// Where an object points within its vtable, unless offsets of virtual bases come first.
const FIRST_FUNCTION: u64 = 2;

pub fn is_vtable(symbol: &str) -> bool {
    symbol.starts_with("_ZTV")
}

/// Whether this is a vtable that only a virtual call would read.
pub fn is_only_for_calls(global: Value) -> bool {
    let points_at_functions = |user: &Value| user.operand(3).and_then(Value::bits) == Some(FIRST_FUNCTION);
    is_vtable(&global.name()) && global.users().iter().all(points_at_functions)
}

/// Fills the missing ones with nulls, as the front end does for functions that are not for the device.
pub fn define_missing(module: &Module) {
    for table in module.variables().filter(|table| table.is_declaration() && is_vtable(&table.name())) {
        table.set_initializer(table.pointee().expect("a variable has a type").zero());
        table.set_linkage(Linkage::INTERNAL);
    }
}

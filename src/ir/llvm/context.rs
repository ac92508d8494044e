//! The owner of types, values and modules.

use std::cell::RefCell;

use anyhow::anyhow;

use super::ffi::{self, Ref, llvm};

pub struct Context {
    pub(super) raw: Ref,
    /// Boxed, since LLVM keeps its address.
    errors: Box<RefCell<Vec<String>>>,
}

/// Without a handler LLVM would print an error and exit.
extern "C" fn record(diagnostic: Ref, errors: Ref) {
    const ERROR: i32 = 0;
    if llvm!(LLVMGetDiagInfoSeverity(diagnostic)) == ERROR {
        // SAFETY: this is the pointer given in `Context::default`, whose box outlives the context.
        let errors = unsafe { &*errors.cast::<RefCell<Vec<String>>>() };
        errors.borrow_mut().push(ffi::message(llvm!(LLVMGetDiagInfoDescription(diagnostic))));
    }
}

impl Default for Context {
    fn default() -> Self {
        let context = Self { raw: llvm!(LLVMContextCreate()), errors: Box::default() };
        let errors: *const RefCell<_> = &*context.errors;
        llvm!(LLVMContextSetDiagnosticHandler(context.raw, record, errors.cast_mut().cast()));
        context
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        llvm!(LLVMContextDispose(self.raw));
    }
}

impl Context {
    pub(super) fn take_errors(&self) -> anyhow::Error {
        anyhow!(self.errors.take().join("; "))
    }
}

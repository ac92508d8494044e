//! Makes a Rust function callable from C.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::status::{self, Status};
use crate::backend;
use crate::types::{Error, Result};

/// No panic may unwind into the runtime.
pub fn guarded(call: impl FnOnce() -> Result) -> Status {
    let run = AssertUnwindSafe(|| match call() {
        Ok(()) => 0,
        Err(error) => status::of(error),
    });
    catch_unwind(run)
        .unwrap_or_else(|_| status::of(Error::Refused(format!("a bug in the {} adapter", backend::NAME))))
}

pub trait Entry<Parameters> {
    /// That of an `extern "C"` function with the same parameters, which returns a [`Status`].
    fn address(self) -> usize;
}

/// For a function that is `extern "C"` already.
impl Entry<()> for *const () {
    fn address(self) -> usize {
        self as usize
    }
}

macro_rules! entries {
    () => {};
    ($first:ident $($rest:ident)*) => {
        entries!($($rest)*);
        entries!(@ $first $($rest)*);
    };
    (@ $($type:ident)*) => {
        impl<Function: Fn($($type),*) -> Result + Copy, $($type),*> Entry<($($type,)*)> for Function {
            fn address(self) -> usize {
                #[allow(non_snake_case)]
                extern "C" fn call<Function: Fn($($type),*) -> Result, $($type),*>($($type: $type),*) -> Status {
                    const { assert!(size_of::<Function>() == 0) };
                    // SAFETY: the type has no bytes and is `Copy`, and `address` was given a value of it.
                    let function: Function = unsafe { mem::zeroed() };
                    guarded(|| function($($type),*))
                }
                call::<Function, $($type),*> as *const () as usize
            }
        }
    };
}
entries!(A B C D E F G H I J K L M N O);

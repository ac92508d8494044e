//! Errors as the runtime takes them: a code, from which it chooses the exception, or a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use super::names::result_error::*;
use crate::backend;
use crate::types::Error;

pub type Status = u32;

thread_local! {
    static LAST: RefCell<(CString, i32)> = RefCell::default();
}

#[cold]
pub fn of(error: Error) -> Status {
    match error {
        Error::Driver { code, .. } if backend::is_out_of_memory(code) => OUT_OF_DEVICE_MEMORY,
        Error::Driver { call, code } => {
            explain(format!("{call}: {}", backend::describe_error(code)), code as i32)
        }
        Error::Refused(reason) => explain(reason, 0),
        Error::Explained => ADAPTER_SPECIFIC,
        Error::NoDriver | Error::Unsupported => UNSUPPORTED_FEATURE,
        Error::UnknownQuery => UNSUPPORTED_ENUMERATION,
        // After a launch, the runtime takes `INVALID_VALUE` to mean too many work-groups.
        Error::InvalidValue | Error::TooManyWorkGroups => INVALID_VALUE,
        Error::InvalidSize => INVALID_SIZE,
        Error::NullHandle => INVALID_NULL_HANDLE,
        Error::NullPointer => INVALID_NULL_POINTER,
        Error::WrongDevice => INVALID_DEVICE,
        Error::WrongState => INVALID_OPERATION,
        Error::NoBinary => INVALID_BINARY,
        Error::BuildFailed => PROGRAM_BUILD_FAILURE,
        Error::NoSuchKernel => INVALID_KERNEL_NAME,
        Error::NoSuchGlobal => INVALID_GLOBAL_NAME,
        Error::NoProfiling => PROFILING_INFO_NOT_AVAILABLE,
        Error::WorkDimensions => INVALID_WORK_DIMENSION,
        Error::WorkGroupSize => INVALID_WORK_GROUP_SIZE,
        Error::TooManyRegisters => OUT_OF_RESOURCES,
    }
}

fn explain(message: String, driver_code: i32) -> Status {
    // A thread that is ending has no place for the message.
    let _ = LAST.try_with(|last| last.replace((CString::new(message).unwrap_or_default(), driver_code)));
    ADAPTER_SPECIFIC
}

/// This thread's last message, which lasts until its next, and the driver's code if there was one.
pub fn last() -> (*const c_char, i32) {
    let read = |last: &RefCell<(CString, i32)>| (last.borrow().0.as_ptr(), last.borrow().1);
    LAST.try_with(read).unwrap_or((c"".as_ptr(), 0))
}

//! Loads `libcuda.so.1` when the program runs, so that a machine without it runs the program too.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::NonNull;
use std::sync::LazyLock;

use crate::types::{Error, Result};

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    safe fn dlerror() -> *const c_char;
}

/// The library's handle. It is never closed.
static LIBRARY: LazyLock<Result<usize>> = LazyLock::new(|| {
    const RTLD_NOW: c_int = 2;
    // SAFETY: the name ends with a NUL, and the driver's initialisers ask nothing of the caller.
    let library = unsafe { dlopen(c"libcuda.so.1".as_ptr(), RTLD_NOW) };
    if !library.is_null() {
        return Ok(library as usize);
    }
    // SAFETY: after a failure `dlerror` gives a string that lasts until this thread's next call.
    let reason = unsafe { CStr::from_ptr(dlerror()) }.to_string_lossy().into_owned();
    // The message starts with the bare name if no file was found, and with a path if one failed to load.
    Err(if reason.starts_with("libcuda.so.1:") { Error::NoDriver } else { Error::Refused(reason) })
});

pub fn load() -> Result {
    LIBRARY.clone().map(drop)
}

pub fn find(name: &CStr) -> Option<NonNull<c_void>> {
    let library = *LIBRARY.as_ref().ok()? as *mut c_void;
    // SAFETY: the library is open, and the name ends with a NUL.
    NonNull::new(unsafe { dlsym(library, name.as_ptr()) })
}

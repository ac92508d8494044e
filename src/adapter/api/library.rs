//! Loads the vendor's library when the program runs, so that a machine without it runs the program too.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::OnceLock;

use crate::types::{Error, Result};

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    safe fn dlerror() -> *const c_char;
}

const RTLD_NOW: c_int = 2;
const RTLD_NOLOAD: c_int = 4;

/// The library's handle. It is never unloaded.
static LIBRARY: OnceLock<usize> = OnceLock::new();
static ANSWER_WHEN_CLOSED: OnceLock<fn(&str) -> u32> = OnceLock::new();

/// Takes the one of `files` that the program has loaded already, since a second copy would not know its memory.
/// Otherwise it takes the first that exists.
pub fn load(files: &[PathBuf]) -> Result {
    let names =
        Vec::from_iter(files.iter().filter_map(|file| CString::new(file.as_os_str().as_bytes()).ok()));
    let library = (names.iter().find_map(|name| open(name, RTLD_NOLOAD).ok()).map(Ok))
        .or_else(|| names.iter().map(|name| open(name, 0)).find(|opened| *opened != Err(Error::NoDriver)))
        .unwrap_or(Err(Error::NoDriver))?;
    LIBRARY.get_or_init(|| library);
    Ok(())
}

fn open(name: &CStr, flags: c_int) -> Result<usize> {
    // SAFETY: the name ends with a NUL, and the driver's initialisers ask nothing of the caller.
    let library = unsafe { dlopen(name.as_ptr(), RTLD_NOW | flags) };
    if !library.is_null() {
        return Ok(library as usize);
    }
    let reason = NonNull::new(dlerror().cast_mut()).ok_or(Error::NoDriver)?;
    // SAFETY: the string lasts until this thread's next call.
    let reason = unsafe { CStr::from_ptr(reason.as_ptr()) }.to_string_lossy().into_owned();
    // The message about a file that was found starts with its path, or with the name of a library that it needs.
    let name = name.to_string_lossy();
    let is_absent =
        reason.starts_with(&format!("{name}:")) && !(name.contains('/') && PathBuf::from(&*name).exists());
    Err(if is_absent { Error::NoDriver } else { Error::Refused(reason) })
}

pub fn find(name: &str) -> Option<NonNull<c_void>> {
    let (library, name) = (*LIBRARY.get()? as *mut c_void, CString::new(name).ok()?);
    // SAFETY: the library is open, and the name ends with a NUL.
    NonNull::new(unsafe { dlsym(library, name.as_ptr()) })
}

/// Ends all calls into the library. From now on each gives the code that `answer` has for its name.
#[allow(dead_code, reason = "CUDA's driver answers such calls by itself")]
pub fn close(answer: fn(&str) -> u32) {
    ANSWER_WHEN_CLOSED.get_or_init(|| answer);
}

#[inline(always)]
pub fn answer_if_closed(name: &str) -> Option<u32> {
    ANSWER_WHEN_CLOSED.get().map(|answer| answer(name))
}

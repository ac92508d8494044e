//! Every function by which clang's front end looks at a file or at the clock.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_long, c_void};
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::Mutex;
use std::{env, io, ptr};

use crate::front_end::FrontEnd;
use crate::text::Text;
use crate::{protocol, sys};

const CURRENT_FOLDER: c_long = -100;
const OPENAT: c_long = 257;
const FSTATAT: c_long = 262;
const FACCESSAT: c_long = 269;
const NO_FOLLOW: c_long = 0x100;

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

static FRONT_END: Mutex<Option<FrontEnd>> = Mutex::new(None);

/// `None` for a call that this library has made itself. On an error the driver compiles plainly.
fn with<T>(work: impl FnOnce(&mut FrontEnd) -> io::Result<T>) -> Option<T> {
    Some(work(FRONT_END.try_lock().ok()?.as_mut()?).unwrap_or_else(|_| sys::exit(1)))
}

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

extern "C" fn start() {
    extern "C" fn report(status: c_int, _: *mut c_void) {
        with(|front_end| front_end.report(status as u8));
    }
    let Some(request) = env::var_os(protocol::VARIABLE) else { return };
    let front_end = FrontEnd::start(request.into()).unwrap_or_else(|_| sys::exit(1));
    *FRONT_END.lock().expect("nothing else runs yet") = Some(front_end);
    // SAFETY: the handler needs no argument.
    unsafe { on_exit(report, ptr::null_mut()) };
}

fn on_forbidden_read() {
    with(FrontEnd::spoil);
}

/// # Safety
/// It must be a C string.
unsafe fn path_at<'a>(path: *const c_char) -> &'a Path {
    // SAFETY: the caller promises it.
    Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()))
}

/// Makes a system call about a file that clang looks for.
///
/// # Safety
/// The arguments must suit the call.
unsafe fn look(call: c_long, path: *const c_char, rest: [c_long; 2]) -> c_int {
    // SAFETY: the caller promises it.
    let other = with(|front_end| front_end.look_for(unsafe { path_at(path) })).flatten();
    let other = other.and_then(|other| CString::new(other.into_os_string().into_vec()).ok());
    // SAFETY: likewise, and the other path outlives the call.
    unsafe {
        syscall(call, CURRENT_FOLDER, other.as_deref().map_or(path, CStr::as_ptr), rest[0], rest[1]) as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: these are the arguments of C's function.
    unsafe {
        match with(|front_end| front_end.open(path_at(path), on_forbidden_read)).flatten() {
            Some(file) => file.into_raw_fd(),
            None => look(OPENAT, path, [flags.into(), mode.into()]),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: the two are one function.
    unsafe { open(path, flags, mode) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __xstat64(_: c_int, path: *const c_char, status: *mut c_void) -> c_int {
    // SAFETY: the kernel's structure is the C library's.
    unsafe { look(FSTATAT, path, [status as c_long, 0]) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __lxstat64(_: c_int, path: *const c_char, status: *mut c_void) -> c_int {
    // SAFETY: likewise.
    unsafe { look(FSTATAT, path, [status as c_long, NO_FOLLOW]) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn access(path: *const c_char, mode: c_int) -> c_int {
    // SAFETY: these are the arguments of C's function.
    unsafe { look(FACCESSAT, path, [mode.into(), 0]) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    at: *mut c_void,
    length: usize,
    rights: c_int,
    flags: c_int,
    file: c_int,
    start: i64,
) -> *mut c_void {
    let text =
        (length == protocol::TEXT_LENGTH).then(|| with(|front_end| front_end.map(file))).flatten().flatten();
    // SAFETY: these are the arguments of C's function.
    text.map_or_else(|| unsafe { sys::mmap(at, length, rights, flags, file, start) }, Text::address)
}

/// Clang calls it for `__DATE__`, `__TIME__` and `__TIMESTAMP__`.
#[unsafe(no_mangle)]
unsafe extern "C" fn localtime(time: *const i64) -> *mut c_void {
    const NEXT_LIBRARY: *mut c_void = usize::MAX as *mut c_void;
    // SAFETY: the pointer is to a time, and the C library's function has this type.
    unsafe {
        with(|front_end| front_end.read_clock(*time));
        let next: unsafe extern "C" fn(*const i64) -> *mut c_void =
            std::mem::transmute(dlsym(NEXT_LIBRARY, c"localtime".as_ptr()));
        next(time)
    }
}

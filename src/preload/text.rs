//! The memory from which clang reads the source. Its protection shows whether clang has looked ahead.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::Mutex;
use std::{io, ptr, slice};

use crate::protocol::{PAGE, TEXT_LENGTH};
use crate::sys;

const NO_ACCESS: c_int = 0;
const READ_AND_WRITE: c_int = 3;
const PRIVATE_AND_ANONYMOUS: c_int = 0x22;
const SIGSEGV: c_int = 11;
const WITH_INFORMATION: c_int = 4;

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Action {
    handler: usize,
    mask: [u64; 16],
    flags: c_int,
    restorer: usize,
}

#[repr(C)]
struct Fault {
    codes: [c_int; 4],
    address: usize,
}

unsafe extern "C" {
    fn mprotect(at: *mut c_void, length: usize, rights: c_int) -> c_int;
    fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int;
}

struct Watch {
    text: Text,
    on_read: fn(),
    clangs: Action,
}

static WATCH: Mutex<Option<Watch>> = Mutex::new(None);

#[derive(Clone, Copy)]
pub struct Text(usize);

impl Text {
    pub fn new(content: &[u8]) -> io::Result<Self> {
        // SAFETY: the system chooses the place.
        match unsafe { sys::mmap(ptr::null_mut(), TEXT_LENGTH, READ_AND_WRITE, PRIVATE_AND_ANONYMOUS, -1, 0) }
            as isize
        {
            -1 => Err(io::Error::last_os_error()),
            address => Self(address as usize).write(content).map(|()| Self(address as usize)),
        }
    }

    pub fn address(self) -> *mut c_void {
        self.0 as *mut c_void
    }

    /// Replaces the text, and ends any watch.
    pub fn write(self, content: &[u8]) -> io::Result<()> {
        end_watch();
        self.protect(0..TEXT_LENGTH, READ_AND_WRITE)?;
        // SAFETY: the memory is ours, and clang waits for us.
        let bytes = unsafe { slice::from_raw_parts_mut(self.address().cast::<u8>(), TEXT_LENGTH) };
        bytes.copy_from_slice(content);
        Ok(())
    }

    /// Calls `on_read` before clang reads a byte after the first `length`, or any of the first page.
    /// The lexer is past that page, so a read there starts a walk of the whole text, as for its checksum.
    pub fn watch(self, length: usize, on_read: fn()) -> io::Result<()> {
        let handler = on_fault as extern "C" fn(c_int, &Fault) as usize;
        let (ours, mut clangs) =
            (Action { handler, flags: WITH_INFORMATION, ..Action::default() }, Action::default());
        // SAFETY: both are actions, and the handler takes these arguments.
        unsafe { sigaction(SIGSEGV, &raw const ours, &raw mut clangs) };
        *WATCH.lock().expect("no holder panics") = Some(Watch { text: self, on_read, clangs });
        self.protect(0..PAGE, NO_ACCESS)?;
        self.protect(length..TEXT_LENGTH, NO_ACCESS)
    }

    fn protect(self, part: Range<usize>, rights: c_int) -> io::Result<()> {
        // SAFETY: the part is within our memory.
        match unsafe { mprotect((self.0 + part.start) as *mut c_void, part.len(), rights) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

fn end_watch() -> Option<Watch> {
    let watch = WATCH.try_lock().ok()?.take()?;
    // SAFETY: this was the action before ours.
    unsafe { sigaction(SIGSEGV, &raw const watch.clangs, ptr::null_mut()) };
    Some(watch)
}

/// The instruction runs again afterwards, so any other fault then reaches clang's handler.
extern "C" fn on_fault(_: c_int, fault: &Fault) {
    if let Some(Watch { text, on_read, .. }) = end_watch()
        && (text.0..=text.0 + TEXT_LENGTH).contains(&fault.address)
    {
        on_read();
    }
}

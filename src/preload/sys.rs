//! The system's calls that the standard library lacks, for Linux on x86-64, where the toolchain runs.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

unsafe extern "C" {
    safe fn _exit(status: c_int) -> !;
    safe fn getuid() -> u32;
    safe fn setsid() -> c_int;
    fn fork() -> c_int;
    fn close(file: c_int) -> c_int;
    fn dup2(old: c_int, new: c_int) -> c_int;
    fn fcntl(file: c_int, command: c_int, ...) -> c_int;
    fn getsockopt(socket: c_int, level: c_int, name: c_int, value: *mut c_void, length: *mut u32) -> c_int;
    fn memmem(within: usize, length: usize, wanted: *const c_void, wanted_length: usize) -> usize;
    pub fn mmap(
        at: *mut c_void,
        length: usize,
        rights: c_int,
        flags: c_int,
        file: c_int,
        start: i64,
    ) -> *mut c_void;
    fn memfd_create(name: *const c_char, flags: u32) -> c_int;
    fn poll(files: *mut Polled, count: u64, milliseconds: c_int) -> c_int;
    fn prctl(option: c_int, ...) -> c_int;
    fn signal(number: c_int, handler: usize) -> usize;
}

#[repr(C)]
struct Polled {
    file: c_int,
    wanted: i16,
    found: i16,
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

pub fn exit(status: c_int) -> ! {
    _exit(status)
}

pub fn user() -> u32 {
    getuid()
}

/// Gives whether this is the copy.
pub fn copy_process() -> io::Result<bool> {
    // SAFETY: clang has one thread while it reads a source.
    Ok(checked(unsafe { fork() })? == 0)
}

/// Leaves the build's terminal and process group, and lets the system reap our children.
pub fn detach(name: &CStr) {
    const SET_NAME: c_int = 15;
    const SIGCHLD: c_int = 17;
    const IGNORE: usize = 1;
    setsid();
    // SAFETY: the name is a C string, and no handler is installed.
    unsafe {
        prctl(SET_NAME, name.as_ptr());
        signal(SIGCHLD, IGNORE);
    }
}

/// A build waits for whoever holds its pipes, so a snapshot must hold none.
pub fn close_inherited_files() -> io::Result<()> {
    let names = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    let files = Vec::from_iter(names.filter_map(|name| name.to_str()?.parse::<RawFd>().ok()));
    for file in files.into_iter().filter(|file| *file > 2) {
        // SAFETY: this runs before the program, so nothing owns the descriptor.
        unsafe { close(file) };
    }
    Ok(())
}

pub fn redirect(stream: RawFd, to: &File) -> io::Result<()> {
    // SAFETY: a standard stream has no owner that this could surprise.
    checked(unsafe { dup2(to.as_raw_fd(), stream) }).map(drop)
}

/// Clang tells files apart by their inodes. This one's is never given to another, as a deleted file's would be.
pub fn file_in_memory(content: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string, and the new descriptor is ours.
    let file = unsafe { File::from_raw_fd(checked(memfd_create(c"sycl".as_ptr(), 0))?) };
    (&file).write_all(content)?;
    io::Seek::rewind(&mut &file)?;
    Ok(file)
}

pub fn has_client(listener: &UnixListener, wait: Duration) -> bool {
    let mut polled = Polled { file: listener.as_raw_fd(), wanted: 1, found: 0 };
    // SAFETY: there is one structure.
    unsafe { poll(&raw mut polled, 1, wait.as_millis() as c_int) > 0 }
}

pub fn user_of(peer: &UnixStream) -> io::Result<u32> {
    const SOCKET_LEVEL: c_int = 1;
    const CREDENTIALS: c_int = 17;
    let (mut process_user_group, mut length) = ([0u32; 3], 12);
    let value = process_user_group.as_mut_ptr().cast();
    // SAFETY: the value has that length.
    checked(unsafe { getsockopt(peer.as_raw_fd(), SOCKET_LEVEL, CREDENTIALS, value, &raw mut length) })?;
    Ok(process_user_group[1])
}

/// From now on this process dies when the client goes, by the default action of `SIGIO`.
pub fn die_with(client: &UnixStream) -> io::Result<()> {
    const SET_FLAGS: c_int = 4;
    const SET_OWNER: c_int = 8;
    const ASYNCHRONOUS: c_int = 0x2000;
    // SAFETY: both commands take a number.
    unsafe {
        checked(fcntl(client.as_raw_fd(), SET_OWNER, std::process::id()))?;
        checked(fcntl(client.as_raw_fd(), SET_FLAGS, ASYNCHRONOUS)).map(drop)
    }
}

/// Looks in all the memory that clang has allocated, which leaves out the stack.
pub fn addresses_of(wanted: &[u8]) -> io::Result<Vec<usize>> {
    let mut found = Vec::new();
    for line in String::from_utf8_lossy(&fs::read("/proc/self/maps")?).lines() {
        let ([range, "rw-p", _, _, _] | [range, "rw-p", _, _, _, "[heap]"]) =
            Vec::from_iter(line.split_whitespace())[..]
        else {
            continue;
        };
        let mut ends = range.split('-').map(|end| usize::from_str_radix(end, 16));
        let (Some(Ok(mut start)), Some(Ok(end))) = (ends.next(), ends.next()) else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        // SAFETY: the range is readable, and nothing that we free here is large enough to be unmapped.
        while let at @ 1.. = unsafe { memmem(start, end - start, wanted.as_ptr().cast(), wanted.len()) } {
            found.push(at);
            start = at + wanted.len();
        }
    }
    Ok(found)
}

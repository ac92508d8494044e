//! The operating system's calls that the standard library lacks.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, OnceLock};

/// The jobserver of the `make` above us. Call this before opening any file: make names its pipe by
/// descriptor numbers, and does not always leave them open.
pub fn jobserver() -> Option<&'static jobserver::Client> {
    static CLIENT: OnceLock<Option<jobserver::Client>> = OnceLock::new();
    // SAFETY: it runs once, before this process opens a descriptor of its own.
    CLIENT.get_or_init(|| unsafe { jobserver::Client::from_env_ext(true) }.client.ok()).as_ref()
}

/// Maps a file, so that reading the headers of a large archive touches few pages.
pub fn map(path: &Path) -> io::Result<memmap2::Mmap> {
    // SAFETY: like every linker, we rely on the build not to rewrite a link's inputs while it runs.
    unsafe { memmap2::Mmap::map(&File::open(path)?) }
}

/// A nameless file that stays open across `exec`, and the path by which to read it there.
pub fn inheritable_file(content: &[u8]) -> io::Result<(File, PathBuf)> {
    let mut file = tempfile::tempfile()?;
    file.write_all(content)?;
    // SAFETY: the descriptor is open, and this only clears its close-on-exec flag.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFD, 0) };
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok((file, path.into()))
}

/// Sets a file's times to now. Unlike setting a given time, that needs only the right to write it.
pub fn touch(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string, and no times mean the present.
    match unsafe { libc::utimes(path.as_ptr(), std::ptr::null()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn user() -> u32 {
    // SAFETY: it takes nothing, and cannot fail.
    unsafe { libc::getuid() }
}

/// Whether the process at the other end is this user's.
pub fn is_own_users(peer: &UnixStream) -> bool {
    let (mut found, mut length) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as u32);
    let value = (&raw mut found).cast();
    // SAFETY: the value has that length.
    let result = unsafe {
        libc::getsockopt(peer.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, value, &mut length)
    };
    result == 0 && found.uid == user()
}

pub fn signal_group(group: u32, signal: i32) {
    // SAFETY: no memory is involved. A group that has gone already is not an error.
    unsafe { libc::killpg(group as libc::pid_t, signal) };
}

/// Whether our parent asked us to ignore a signal, as `nohup` does.
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: a null action only reads the current one, into a struct for which zeros are valid.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

static LAST_WORDS: AtomicPtr<String> = AtomicPtr::new(std::ptr::null_mut());

/// Until the result is dropped, a crash first prints this text. It is for a process of one thread.
pub fn if_we_crash_say(text: String) -> impl Drop {
    struct Said(Arc<String>);
    impl Drop for Said {
        fn drop(&mut self) {
            LAST_WORDS.store(std::ptr::null_mut(), Ordering::SeqCst);
        }
    }
    let said = Said(Arc::new(text));
    LAST_WORDS.store(Arc::as_ptr(&said.0).cast_mut(), Ordering::SeqCst);
    said
}

/// Makes [`if_we_crash_say`] work.
pub fn watch_for_crashes() {
    extern "C" fn handler(signal: i32) {
        // SAFETY: the text lives while the pointer is set, and a handler may call `write` and `raise`.
        unsafe {
            if let Some(text) = LAST_WORDS.load(Ordering::SeqCst).as_ref() {
                libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
            }
            libc::raise(signal);
        }
    }
    // SAFETY: zeros are a valid action, and the handler is reset before it runs.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler as extern "C" fn(i32) as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
        for signal in [libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGTRAP]
        {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

pub fn ignore(signal: i32) {
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(signal, libc::SIG_IGN) };
}

//! One compile in this process, and the moment at which it leaves a snapshot.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::lines::LineTable;
use crate::protocol::{self, GENERATED, MILESTONE, OUTPUT};
use crate::resident::{self, Terms};
use crate::seen::Seen;
use crate::sys;
use crate::text::Text;
use crate::unique_prefix::Copies;

/// Clang reads fewer headers than this in about the time that a snapshot takes to answer.
const FEWEST_FILES: usize = 20;

/// Clang is in the leading text.
struct Pending {
    last_milestone: usize,
    length: usize,
    /// For the snapshot, if one is still to be taken. Clients may connect already, and then wait for it.
    listener: Option<UnixListener>,
}

#[derive(Default)]
pub struct FrontEnd {
    request: PathBuf,
    /// The driver, unless it has started this process itself.
    client: Option<UnixStream>,
    /// Each is taken when clang gets that far with the source.
    source_name: Option<Vec<u8>>,
    source_file: Option<RawFd>,
    text: Option<Text>,
    pending: Option<Pending>,
    next_milestone: usize,
    seen: Seen,
    files_read: usize,
    lines: Option<LineTable>,
    unique_prefix: Option<Copies>,
}

fn is_generated(path: &[u8]) -> bool {
    path.starts_with(GENERATED.as_bytes()) && !path[1..].contains(&b'/')
}

impl FrontEnd {
    pub fn start(request: PathBuf) -> io::Result<Self> {
        sys::close_inherited_files()?;
        let source_name = Some(fs::read(request.join(protocol::SOURCE_NAME))?);
        let mut front_end = Self { source_name, ..Self::default() };
        front_end.take_on(request, b"")?;
        Ok(front_end)
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        fs::read(self.request.join(name))
    }

    fn number(&self, name: &str) -> io::Result<usize> {
        String::from_utf8_lossy(&self.read(name)?).parse().map_err(io::Error::other)
    }

    /// `said` is what clang has printed so far.
    fn take_on(&mut self, request: PathBuf, said: &[u8]) -> io::Result<()> {
        self.request = request;
        sys::redirect(1, &File::create(self.request.join(protocol::STDOUT))?)?;
        sys::redirect(2, &File::create(self.request.join(protocol::STDERR))?)?;
        io::stderr().write_all(said)?;
        if let Ok(name) = self.read(protocol::SOCKET) {
            let (last_milestone, length) =
                (self.number(protocol::LAST_MILESTONE)?, self.number(protocol::LEADING_LENGTH)?);
            // If another compile holds the name, that one takes the snapshot.
            let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?).ok();
            self.pending = Some(Pending { last_milestone, length, listener });
        }
        Ok(())
    }

    /// Until the last milestone, clang may read only the leading text.
    fn load_text(&mut self, on_forbidden_read: fn()) -> io::Result<()> {
        let (content, text) = (self.read(protocol::TEXT)?, self.text.ok_or(io::ErrorKind::NotFound)?);
        text.write(&content)?;
        match &mut self.lines {
            Some(lines) => lines.describe(&content),
            None => self.lines = Some(LineTable::find(&content)?),
        }
        self.pending.as_ref().map_or(Ok(()), |pending| text.watch(pending.length, on_forbidden_read))
    }

    /// Clang has asked for something that differs between sources. That fails the request, if it is too early.
    pub fn spoil(&mut self) -> io::Result<()> {
        if self.pending.is_none() {
            return Ok(());
        }
        fs::write(self.request.join(protocol::SPOILT), self.next_milestone.to_string())?;
        Err(io::ErrorKind::Other.into())
    }

    /// Gives the file if we supply it from memory.
    pub fn open(&mut self, path: &Path, on_forbidden_read: fn()) -> io::Result<Option<File>> {
        let name = path.as_os_str().as_bytes();
        if self.source_name.take_if(|source| source == name).is_some() {
            let file = sys::file_in_memory(&self.read(protocol::TEXT)?)?;
            file.set_modified(SystemTime::UNIX_EPOCH)?;
            self.source_file = Some(file.as_raw_fd());
            Ok(Some(file))
        } else if name.starts_with(MILESTONE.as_bytes()) {
            self.pass_milestone(on_forbidden_read)?;
            sys::file_in_memory(b"").map(Some)
        } else if is_generated(name)
            && self.read(protocol::OPENINGS)?.split(|byte| *byte == b'\n').any(|it| it == name)
        {
            sys::file_in_memory(&fs::read(self.request.join(path.file_name().unwrap_or_default()))?).map(Some)
        } else {
            self.files_read += usize::from(self.pending.is_some() && path.is_file());
            Ok(None)
        }
    }

    /// Gives the file to look at in its place, if there is another.
    pub fn look_for(&mut self, path: &Path) -> io::Result<Option<PathBuf>> {
        let name = path.as_os_str().as_bytes();
        if is_generated(name) {
            if !name.starts_with(OUTPUT.as_bytes()) {
                self.spoil()?;
            }
            return Ok(path.file_name().map(|name| self.request.join(name)));
        }
        if let Some(pending) = &mut self.pending
            && !self.seen.add(path)
        {
            pending.listener = None;
        }
        Ok(None)
    }

    /// Gives the memory if the file is the source.
    pub fn map(&mut self, file: RawFd) -> io::Result<Option<Text>> {
        if self.source_file.take_if(|source| *source == file).is_none() {
            return Ok(None);
        }
        self.text = Some(Text::new(&self.read(protocol::TEXT)?)?);
        self.unique_prefix = Some(Copies::find(&self.request.join(protocol::UNIQUE_PREFIX))?);
        Ok(self.text)
    }

    /// Fails if clang wants the source's own date, which it was not given.
    pub fn read_clock(&mut self, seconds: i64) -> io::Result<()> {
        if seconds == 0 { Err(io::ErrorKind::Unsupported.into()) } else { self.spoil() }
    }

    fn pass_milestone(&mut self, on_forbidden_read: fn()) -> io::Result<()> {
        let Some(Pending { last_milestone, .. }) = self.pending else { return Ok(()) };
        let passed = self.next_milestone;
        if passed == last_milestone {
            self.take_snapshot()?;
        } else {
            self.next_milestone += 1;
        }
        if passed == 0 || passed == last_milestone { self.load_text(on_forbidden_read) } else { Ok(()) }
    }

    /// This process goes on with its own source, and each child of the snapshot returns from here with another.
    fn take_snapshot(&mut self) -> io::Result<()> {
        let listener = self
            .pending
            .as_mut()
            .and_then(|pending| pending.listener.take())
            .filter(|_| self.files_read >= FEWEST_FILES);
        let prefix = self.request.join(protocol::UNIQUE_PREFIX);
        if listener.is_some()
            && !self.unique_prefix.as_mut().map_or(Ok(false), |copies| copies.are_still_all(&prefix))?
        {
            return self.spoil();
        }
        (self.pending, self.next_milestone) = (None, self.next_milestone + 1);
        let (terms, said) = (Terms::of(&self.request)?, self.read(protocol::STDERR)?);
        if let Some(listener) = listener
            && let Ok(true) = sys::copy_process()
        {
            self.client = None;
            let (client, request) = resident::serve(listener, &terms, &self.seen)?;
            self.client = Some(client);
            self.take_on(request, &said)?;
            let prefix = self.request.join(protocol::UNIQUE_PREFIX);
            self.unique_prefix.iter().try_for_each(|copies| copies.overwrite(&prefix))?;
        }
        Ok(())
    }

    pub fn report(&mut self, status: u8) -> io::Result<()> {
        self.client.as_mut().map_or(Ok(()), |client| client.write_all(&[status]))
    }
}

//! A snapshot's life: it waits for clients, and leaves when it is idle, outdated or in the way.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, process};

use crate::protocol::{ANCHOR, CURRENT_FOLDER, MEMORY_SHARE, PAGE, READY};
use crate::seen::Seen;
use crate::sys;

const LONGEST_IDLE: Duration = Duration::from_secs(15 * 60);
const BETWEEN_CHECKS: Duration = Duration::from_millis(500);
/// It leaves when less than this part of the machine's memory is free.
const SCARCE: u64 = 8;

/// Tells the user's other snapshots when this one was last used, and how large it is. A socket's name
/// needs no file, and goes with its owner.
struct Notice {
    last_used: Duration,
    _held: UnixDatagram,
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn start_of_notices() -> String {
    format!("sycl-offload/held/{}/", sys::user())
}

fn number_in(word: Option<&str>) -> io::Result<u64> {
    word.and_then(|word| word.parse().ok()).ok_or(io::ErrorKind::InvalidData.into())
}

impl Notice {
    fn post(bytes: u64) -> io::Result<Self> {
        let last_used = now();
        let name = format!("{}{}/{bytes}/{}", start_of_notices(), last_used.as_nanos(), process::id());
        Ok(Self { last_used, _held: UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(name)?)? })
    }

    /// The memory of this snapshot, and of those that were used after it.
    fn bytes_from_here(&self) -> io::Result<u64> {
        let (sockets, start) = (fs::read("/proc/net/unix")?, start_of_notices());
        let bytes = |line: &str| {
            let mut numbers = line.split_once(&start)?.1.split('/').map(str::parse::<u64>);
            let last_used = Duration::from_nanos(numbers.next()?.ok()?);
            numbers.next()?.ok().filter(|_| last_used >= self.last_used)
        };
        Ok(String::from_utf8_lossy(&sockets).lines().filter_map(bytes).fold(0, u64::saturating_add))
    }
}

fn is_memory_scarce() -> io::Result<bool> {
    let text = fs::read_to_string("/proc/meminfo")?;
    let amount = |name| number_in(text.split_whitespace().skip_while(|word| *word != name).nth(1));
    Ok(amount("MemAvailable:")? < amount("MemTotal:")? / SCARCE)
}

/// What a snapshot takes from the request that made it, whose folder will soon be gone.
pub struct Terms {
    folder: PathBuf,
    anchor: PathBuf,
    share: u64,
}

impl Terms {
    pub fn of(request: &Path) -> io::Result<Self> {
        Ok(Self {
            folder: fs::read_link(request.join(CURRENT_FOLDER))?,
            anchor: fs::read_link(request.join(ANCHOR))?,
            share: number_in(Some(&fs::read_to_string(request.join(MEMORY_SHARE))?))?,
        })
    }
}

/// Returns in a new process for each client, with its request. In the snapshot itself it returns only an error, to leave.
pub fn serve(listener: UnixListener, terms: &Terms, seen: &Seen) -> io::Result<(UnixStream, PathBuf)> {
    sys::detach(c"sycl-snapshot");
    let nowhere = File::options().read(true).write(true).open("/dev/null")?;
    (0..=2).try_for_each(|stream| sys::redirect(stream, &nowhere))?;
    // When memory runs out, the system is to take a snapshot first.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    let bytes = number_in(fs::read_to_string("/proc/self/statm")?.split(' ').nth(1))? * PAGE as u64;
    let (mut notice, leave) = (Notice::post(bytes)?, || Err(io::ErrorKind::Other.into()));
    loop {
        // A folder that is in use cannot be unmounted.
        env::set_current_dir("/")?;
        let is_idle = now().saturating_sub(notice.last_used) > LONGEST_IDLE;
        if is_idle || !terms.anchor.exists() || notice.bytes_from_here()? > terms.share || is_memory_scarce()?
        {
            return leave();
        }
        if !sys::has_client(&listener, BETWEEN_CHECKS) {
            continue;
        }
        let (client, _) = listener.accept()?;
        if sys::user_of(&client)? != sys::user() {
            continue;
        }
        env::set_current_dir(&terms.folder)?;
        if !seen.is_unchanged() {
            // The client may want this name for a new snapshot as soon as it hears.
            drop(listener);
            return leave();
        }
        if sys::copy_process()? {
            drop((listener, notice));
            return read_request(&client).map(|request| (client, request));
        }
        notice = Notice::post(bytes)?;
    }
}

fn read_request(mut client: &UnixStream) -> io::Result<PathBuf> {
    client.write_all(&[READY])?;
    let mut request = Vec::new();
    BufReader::new(client).read_until(0, &mut request)?;
    if request.pop() != Some(0) {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    sys::die_with(client)?;
    Ok(OsString::from_vec(request).into())
}

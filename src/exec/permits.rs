//! Decides whether one more job may start. The first job of a driver always may.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::mpsc;
use std::{fs, io, thread};

/// Free memory that each further job asks for: twice what a large device compile takes.
const MEMORY_PER_JOB: u64 = 1 << 30;

/// The right to run one job. Dropping it gives it back.
enum Permit {
    Token { _held: jobserver::Acquired },
    Core { _held: UnixDatagram },
    Unshared,
}

enum Source {
    /// Tokens from make's jobserver.
    Make {
        helper: jobserver::HelperThread,
        tokens: mpsc::Receiver<io::Result<jobserver::Acquired>>,
        asked: bool,
    },
    /// The cores that nothing else on the machine is using.
    FreeCores { cores: usize },
}

pub struct Permits {
    source: Source,
    held: Vec<Permit>,
}

impl Permits {
    /// `wake` is called when a permit may have come free.
    pub fn new(jobserver: Option<&jobserver::Client>, wake: impl Fn() + Send + 'static) -> io::Result<Self> {
        let source = match jobserver {
            None => Source::FreeCores { cores: thread::available_parallelism()?.get() },
            Some(client) => {
                let (arrived, tokens) = mpsc::channel();
                let helper = client.clone().into_helper_thread(move |token| {
                    let _ = arrived.send(token);
                    wake();
                })?;
                Source::Make { helper, tokens, asked: false }
            }
        };
        Ok(Self { source, held: Vec::new() })
    }

    /// Gives whether we hold `count` permits, after trying for one more if need be.
    pub fn acquire(&mut self, count: usize) -> bool {
        if self.held.len() < count {
            let permit = self.another();
            self.held.extend(permit);
        }
        self.held.len() >= count
    }

    fn another(&mut self) -> Option<Permit> {
        match &mut self.source {
            Source::Make { .. } if self.held.is_empty() => Some(Permit::Unshared),
            Source::Make { helper, tokens, asked } => {
                let token = tokens.try_recv().ok();
                if token.is_none() && !*asked {
                    helper.request_token();
                }
                *asked = token.is_none();
                Some(Permit::Token { _held: token?.ok()? })
            }
            Source::FreeCores { cores } if self.held.is_empty() => {
                claim_core(*cores).or(Some(Permit::Unshared))
            }
            Source::FreeCores { cores } => claim_core(*cores).filter(|_| machine_has_room()),
        }
    }

    /// Gives back all but `count`, and any token that came after the job that wanted it had started.
    pub fn keep(&mut self, count: usize) {
        self.held.truncate(count);
        if let Source::Make { tokens, asked, .. } = &mut self.source
            && tokens.try_recv().is_ok()
        {
            *asked = false;
        }
    }
}

/// Drivers that start at the same moment all see an idle machine, so they also claim cores by name.
/// An abstract socket's name needs no file, carries no traffic, and is freed when its owner dies.
fn claim_core(cores: usize) -> Option<Permit> {
    (0..cores).find_map(|core| {
        let name = SocketAddr::from_abstract_name(format!("sycl-offload/core/{core}")).ok()?;
        Some(Permit::Core { _held: UnixDatagram::bind_addr(&name).ok()? })
    })
}

fn machine_has_room() -> bool {
    let read = |path: &str| fs::read_to_string(path).unwrap_or_default();
    let processors = read("/proc/stat").lines().skip(1).take_while(|l| l.starts_with("cpu")).count();
    let core_is_idle = other_runnable_threads(&read("/proc/loadavg")).is_none_or(|n| n < processors);

    let number = |path: &str| read(path).trim().parse::<u64>().ok();
    let in_container = number("/sys/fs/cgroup/memory.max")
        .map(|limit| limit.saturating_sub(field(&read("/sys/fs/cgroup/memory.stat"), "anon").unwrap_or(0)));
    let on_machine = field(&read("/proc/meminfo"), "MemAvailable:").map(|kib| kib * 1024);
    core_is_idle && in_container.into_iter().chain(on_machine).all(|free| free >= MEMORY_PER_JOB)
}

/// Reads the `2` of `0.20 0.18 0.12 2/80 11206`, which counts the reader too.
fn other_runnable_threads(loadavg: &str) -> Option<usize> {
    loadavg.split([' ', '/']).nth(3)?.parse::<usize>().ok()?.checked_sub(1)
}

fn field(table: &str, name: &str) -> Option<u64> {
    let mut words = table.split_whitespace().skip_while(|word| *word != name);
    words.nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_kernels_tables() {
        assert_eq!(other_runnable_threads("0.20 0.18 0.12 3/80 11206\n"), Some(2));
        assert_eq!(field("MemFree: 1 kB\nMemAvailable:   42 kB\n", "MemAvailable:"), Some(42));
        assert_eq!(field("", "MemAvailable:"), None);
    }

    #[test]
    fn a_jobserver_lends_only_its_tokens_and_gets_them_back() {
        let make = jobserver::Client::new(1).unwrap();
        let (wake, woken) = mpsc::channel();
        let mut permits = Permits::new(Some(&make), move || _ = wake.send(())).unwrap();
        assert!(permits.acquire(1) && !permits.acquire(2));
        woken.recv().unwrap();
        assert!(permits.acquire(2));
        assert_eq!(make.available().unwrap(), 0);
        permits.keep(1);
        assert_eq!(make.available().unwrap(), 1);
    }
}

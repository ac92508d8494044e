//! Decides whether one more job may start. The first job of a driver always may.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::{LazyLock, mpsc};
use std::{fs, io, thread};

use procfs::{Current, CurrentSI, KernelStats, LoadAverage, Meminfo};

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

/// Linux has no event for a core or for memory coming free, so a driver with a job waiting asks again.
fn machine_has_room() -> bool {
    static PROCESSORS: LazyLock<Option<usize>> =
        LazyLock::new(|| KernelStats::current().ok().map(|stats| stats.cpu_time.len()));
    // The count of runnable threads includes this one.
    let is_busy =
        LoadAverage::current().is_ok_and(|load| PROCESSORS.is_some_and(|count| load.cur as usize > count));
    let on_machine = || Meminfo::current().ok()?.mem_available;
    !is_busy && [free_in_container(), on_machine()].into_iter().flatten().all(|free| free >= MEMORY_PER_JOB)
}

/// The machine's, or its container's limit.
pub fn total_memory() -> Option<u64> {
    container_limit().into_iter().chain(Meminfo::current().ok().map(|memory| memory.mem_total)).min()
}

fn container_limit() -> Option<u64> {
    fs::read_to_string("/sys/fs/cgroup/memory.max").ok()?.trim().parse().ok()
}

/// Cached files do not count as used, since the kernel drops them at need.
fn free_in_container() -> Option<u64> {
    let used = fs::read_to_string("/sys/fs/cgroup/memory.stat")
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix("anon ")?.parse().ok())?;
    Some(container_limit()?.saturating_sub(used))
}

#[cfg(test)]
mod tests {
    use super::*;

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

//! One limit on jobs for all cells, their makes and their drivers: a jobserver.

use std::process::{self, Command};
use std::{io, thread};

use jobserver::{Acquired, Client};

use crate::sys;

/// Whoever wants to run a job takes a token, and that includes our own first cell.
pub struct Jobs {
    client: Client,
    is_inherited: bool,
}

impl Jobs {
    /// Without a limit, it is that of the make above us, or else the number of cores.
    pub fn new(limit: Option<usize>) -> io::Result<Self> {
        if let (None, Some(client)) = (limit, sys::jobserver()) {
            // The slot that make started us with.
            client.release_raw()?;
            return Ok(Self { client: client.clone(), is_inherited: true });
        }
        let limit = limit.map_or_else(|| thread::available_parallelism().map(usize::from), Ok)?;
        Ok(Self { client: Client::new(limit)?, is_inherited: false })
    }

    pub fn acquire(&self) -> io::Result<Acquired> {
        self.client.acquire()
    }

    pub fn share_with(&self, command: &duct::Expression) -> duct::Expression {
        let client = self.client.clone();
        command.before_spawn(move |command| {
            client.configure_make(command);
            // Make before 4.4 closes the pipe for a compiler. Drivers read this variable first, and
            // can open the pipe anew through us.
            if let Some(reader) = reading_end(command) {
                command.env(
                    "CARGO_MAKEFLAGS",
                    format!("--jobserver-auth=fifo:/proc/{}/fd/{reader}", process::id()),
                );
            }
            Ok(())
        })
    }
}

fn reading_end(configured: &Command) -> Option<u32> {
    let (_, flags) = configured.get_envs().find(|(name, _)| *name == "MAKEFLAGS")?;
    let (_, ends) = flags?.to_str()?.rsplit_once("--jobserver-auth=")?;
    ends.split(',').next()?.parse().ok()
}

impl Drop for Jobs {
    fn drop(&mut self) {
        if self.is_inherited {
            let _ = self.client.acquire_raw();
        }
    }
}

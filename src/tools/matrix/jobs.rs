//! One limit on jobs for all cells, their makes and their drivers: a jobserver.

use std::process::{self, Command};
use std::{io, thread};

use jobserver::{Acquired, Client};

use crate::support::sys;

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
        let limit = match limit {
            Some(limit) => limit,
            None => thread::available_parallelism()?.get(),
        };
        Ok(Self { client: Client::new(limit)?, is_inherited: false })
    }

    pub fn acquire(&self) -> io::Result<Acquired> {
        self.client.acquire()
    }

    pub fn share_with(&self, command: &duct::Expression) -> duct::Expression {
        let client = self.client.clone();
        command.before_spawn(move |command| {
            client.configure_make(command);
            if let Some((reader, writer)) = pipe_ends(command) {
                // Through this path the pipe can be opened anew, as if it were a fifo.
                let fifo = format!("--jobserver-auth=fifo:/proc/{}/fd/{reader}", process::id());
                // Ninja takes only a fifo, and make before 4.4 only descriptors. Each uses the last
                // option that it can read, and Ninja reads none whose value is a separate word.
                command.env("MAKEFLAGS", format!("-j {fifo} --jobserver-auth {reader},{writer}"));
                // Make before 4.4 closes the pipe for a compiler. Drivers read this variable first.
                command.env("CARGO_MAKEFLAGS", fifo);
            }
            Ok(())
        })
    }
}

fn pipe_ends(configured: &Command) -> Option<(u32, u32)> {
    let (_, flags) = configured.get_envs().find(|(name, _)| *name == "MAKEFLAGS")?;
    let (_, ends) = flags?.to_str()?.rsplit_once("--jobserver-auth=")?;
    let (reader, writer) = ends.split_once(',')?;
    Some((reader.parse().ok()?, writer.parse().ok()?))
}

impl Drop for Jobs {
    fn drop(&mut self) {
        if self.is_inherited {
            let _ = self.client.acquire_raw();
        }
    }
}

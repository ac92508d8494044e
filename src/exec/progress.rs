//! One line on the terminal, once a run has gone on for a while.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

/// A shorter run shows nothing.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Progress {
    /// `None` if progress is not wanted.
    started: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(is_wanted: bool) -> Self {
        Self { started: is_wanted.then(Instant::now), bar: None }
    }

    pub fn show(&mut self, done: usize, all: usize, mut running: impl Iterator<Item = String>) {
        let Some(elapsed) = self.started.map(|time| time.elapsed()).filter(|time| *time > PATIENCE) else {
            return;
        };
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("[{pos}/{len}] {elapsed} {wide_msg}");
            ProgressBar::new(0).with_style(style.expect("the template is valid")).with_elapsed(elapsed)
        });
        bar.set_length(all as u64);
        bar.set_position(done as u64);
        bar.set_message(running.join(", "));
    }

    /// Takes the line away, so that something else can be said.
    pub fn clear(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }
}

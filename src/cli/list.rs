use std::fs;
use std::path::Path;

use anyhow::Result;
use indicatif::HumanBytes;
use serde::Serialize;
use strum::IntoEnumIterator;

use crate::support::diag::to_stdout;
use crate::support::{files, table};
use crate::toolchain::{Home, Part};

/// Show which parts are installed, and which can be
#[derive(clap::Args)]
pub struct List {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    part: &'static str,
    title: String,
    /// The one that this program pins.
    version: String,
    state: State,
    /// On disk.
    bytes: Option<u64>,
}

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
enum State {
    #[strum(to_string = "installed")]
    Installed,
    #[strum(to_string = "not installed")]
    Absent,
    #[strum(to_string = "another version; run setup")]
    Outdated,
    #[strum(to_string = "your own")]
    Adopted,
}

impl List {
    pub fn run(self) -> Result<()> {
        let home = Home::locate()?;
        let rows = Vec::from_iter(Part::iter().map(|part| Row::of(part, &home)));
        let unused = home.unused_entries();
        let unused_bytes: u64 = unused.iter().map(|entry| files::size_of(entry)).sum();
        if self.json {
            let home = home.path().to_string_lossy();
            let all = serde_json::json!({ "home": home, "parts": rows, "unused_bytes": unused_bytes });
            return to_stdout(format!("{all:#}\n"));
        }
        let cells = |row: Row| {
            let size = row.bytes.map(|bytes| HumanBytes(bytes).to_string());
            [row.part.into(), row.version, row.state.to_string(), size.unwrap_or_default(), row.title]
        };
        let table =
            table::render(["Part", "Version", "State", "Size", "What it is"], rows.into_iter().map(cells));
        let mut text = format!("Home: {}\n\n{table}", home.path().display());
        if !unused.is_empty() {
            let size = HumanBytes(unused_bytes);
            text += &format!(
                "\nOlder versions and unfinished downloads take {size}; see 'sycl-offload remove --unused'\n"
            );
        }
        to_stdout(text)
    }
}

impl Row {
    fn of(part: Part, home: &Home) -> Self {
        let entry = home.entry_of(part).filter(|entry| entry.exists());
        let state = match &entry {
            Some(entry) if entry.ends_with(part.entry()) => State::Installed,
            Some(_) => State::Outdated,
            None if home.part(part).is_some() => State::Adopted,
            None => State::Absent,
        };
        let size = |entry: &Path| Some(files::size_of(&fs::canonicalize(entry).ok()?));
        let pin = part.pin();
        Self {
            part: part.name(),
            title: pin.title,
            version: pin.version,
            state,
            bytes: entry.as_deref().and_then(size),
        }
    }
}

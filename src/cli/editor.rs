use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::support::diag::to_stderr;
use crate::support::files;
use crate::toolchain::{Home, Toolchain};
use crate::tools::editor::Entry;

const DATABASE: &str = "compile_commands.json";

/// Write a compile_commands.json that clangd and clang-tidy understand
#[derive(clap::Args)]
pub struct Editor {
    /// The build's folder, or its compile_commands.json
    #[arg(value_name = "BUILD", default_value = "build")]
    input: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = DATABASE)]
    output: PathBuf,
}

impl Editor {
    pub fn run(self) -> Result<()> {
        let toolchain = Toolchain::of(Home::locate()?)?;
        let input = if self.input.is_dir() { self.input.join(DATABASE) } else { self.input };
        let name = input.display();
        let text = fs::read(&input).with_context(|| {
            format!("cannot read '{name}' (CMake writes one under -DCMAKE_EXPORT_COMPILE_COMMANDS=ON)")
        })?;
        let mut entries: Vec<Entry> = serde_json::from_str(&encoding_rs::UTF_8.decode(&text).0)
            .with_context(|| format!("'{name}' is not a list of compile commands"))?;
        let mut ours = 0;
        for entry in &mut entries {
            ours += usize::from(entry.translate(&toolchain).with_context(|| format!("in '{name}'"))?);
        }
        ensure!(ours > 0, "no command in '{name}' runs sycl-clang++; give the build's own file");
        files::replace(&self.output, &serde_json::to_vec_pretty(&entries)?[..])
            .with_context(|| format!("cannot write '{}'", self.output.display()))?;
        to_stderr(format!(
            "Wrote {} with {ours} of {} commands translated\n",
            self.output.display(),
            entries.len()
        ));
        Ok(())
    }
}

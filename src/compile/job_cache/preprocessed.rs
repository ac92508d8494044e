//! What the preprocessor alone makes of a source.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::cache::Digest;
use crate::exec::Task;
use crate::plan::cc1::Cc1;
use crate::plan::graph::{Arg, Phase};
use crate::support::sys;

pub struct Preprocessed {
    pub text: PathBuf,
    pub is_quiet: bool,
    /// Of its text, its messages and its depfile.
    pub digest: Digest,
}

impl Preprocessed {
    /// Also writes the command's depfile.
    pub fn by(task: &Task, cc1: &Cc1) -> Result<Self> {
        let text = task.scratch_file("ii");
        let output = task.step(Phase::Preprocess, cc1.doing("-E", &text).with([Arg::text("-dD")]).args())?;
        ensure!(output.status.success(), "it could not be preprocessed");
        let (text, depfile) = (task.path_of(&text), cc1.file("-dependency-file"));
        let listed = match depfile {
            Some(file) => task.workspace.read(file)?,
            None => Vec::new(),
        };
        let digest =
            blake3::Hasher::new().update(&sys::map(&text)?).update(&output.stderr).update(&listed).finalize();
        Ok(Self { text, is_quiet: output.stderr.is_empty(), digest: digest.into() })
    }

    /// Leaves the job's own outputs as they are.
    pub(super) fn aside(task: &Task) -> Result<Self> {
        let cc1 = Cc1::of(&task.job).context("it is not a compile")?;
        Self::by(task, &cc1.writing(|_| Arg::output(&task.scratch_file("d"))))
    }
}

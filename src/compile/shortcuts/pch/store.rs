//! Precompiled headers in the cache, with clang's answers about them: finding one, waiting for one, making one.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::recipe::{self, Needs, Recipe};
use super::survey::{self, Survey};
use super::unread::{Lookups, Names};
use crate::cache::Digest;
use crate::compile::includes::{Recorder, Roots, Search};
use crate::compile::job_cache;
use crate::context::Build;
use crate::exec::Task;
use crate::formats::precompiled_header::{Visible, hide_declarations};
use crate::plan::cc1::Cc1;
use crate::plan::graph::{Arg, Job, Phase};
use crate::support::files;

/// Compiles further apart than this are not one build.
const ONE_BUILD: Duration = Duration::from_secs(15 * 60);

#[derive(Serialize, Deserialize)]
pub struct Made {
    digest: Digest,
    pub visible: Visible,
}

/// What clang said about one set of the user's macros and folders.
#[derive(Serialize, Deserialize)]
struct Answer {
    needs: Needs,
    /// It holds for as long as [`Store::evidence`] is this.
    evidence: Digest,
}

pub struct Store<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    recorder: Recorder<'a>,
}

impl Made {
    /// A header is named by its content, so that it cannot be replaced between our check and clang's use.
    fn name(&self) -> String {
        format!("{}.pch", hex::encode(self.digest))
    }
}

impl<'a> Store<'a> {
    pub fn new(build: &'a Build, task: &'a Task) -> Result<Self> {
        Ok(Self { build, task, recorder: Recorder::of(build).context("the cache is off")? })
    }

    pub fn path_of(&self, made: &Made) -> PathBuf {
        self.recorder.cache.path(&made.name())
    }

    fn name(&self, command: &Cc1, text: &[u8], kind: &str) -> Result<String> {
        let job = Job { args: command.args(), ..self.task.job.clone() };
        let work = self.task.workspace.path();
        let (mut key, _) = job_cache::key_of(&job, work, self.recorder, &Roots::default(), |_| false)?;
        key.add("the text", text);
        Ok(format!("{}.{kind}", key.name()))
    }

    /// The name of the file which records that this text was wanted under these flags, whatever the macros
    /// and folders were.
    fn wish(&self, cc1: &Cc1, text: &[u8]) -> Result<String> {
        self.name(&recipe::command(cc1, &Needs::default()), text, "wanted")
    }

    pub fn has_been_wanted(&self, cc1: &Cc1) -> Result<bool> {
        Ok(self.recorder.cache.last_used(&self.wish(cc1, b"")?).is_some())
    }

    pub fn note_as_wanted(&self, cc1: &Cc1) -> Result<()> {
        // A failure is no error, since a read-only cache may still have the header.
        let _ = File::create(self.recorder.cache.path_to_write(&self.wish(cc1, b"")?));
        Ok(())
    }

    /// Making a header costs a third more than a compile, so the first compile to want it usually goes without.
    /// In a project of many sources it is made at once, as a bet that another will use it. No further bet is
    /// made until one has.
    pub fn is_worth_making(&self, recipe: &Recipe) -> Result<bool> {
        let (cache, invocation) = (self.recorder.cache, &self.build.driver.invocation);
        let wish = self.wish(recipe.cc1, &recipe.text_with(|_, _| Vec::new()))?;
        let is_first = File::create_new(cache.path_to_write(&wish)).is_ok();
        let bet = format!("{}.bet", blake3::hash(self.task.job.side.to_string().as_bytes()));
        let is_recent =
            cache.last_used(&bet).is_some_and(|time| time.elapsed().unwrap_or_default() < ONE_BUILD);
        let open_bet = cache.value::<String>(&bet).filter(|name| is_recent && !name.is_empty());
        if !is_first {
            if open_bet.as_ref() == Some(&wish) {
                cache.put(&bet, &"", &[]);
            }
            return Ok(true);
        }
        let bets = open_bet.is_none()
            && (invocation.sources().count() > 1 || self.build.settings.is_under_build_system);
        if bets {
            cache.put(&bet, &wish, &[]);
        }
        Ok(bets)
    }

    /// The entry of this name if it `holds`. Otherwise one process makes it, and the others wait.
    fn once<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        holds: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let find = || self.recorder.cache.value(name).filter(&holds);
        if let Some(found) = find() {
            return Ok(found);
        }
        let _lock = self.build.lock(self.task, name)?;
        match find() {
            Some(found) => Ok(found),
            None => {
                let made = make()?;
                self.recorder.cache.put(name, &made, &[]);
                Ok(made)
            }
        }
    }

    /// What the headers need of this source's macros and folders, and what they are with those alone.
    pub fn survey(&self, recipe: &Recipe) -> Result<(Needs, Survey)> {
        let names = Names::from_iter(
            recipe.macros().filter(|known| !known.is_from_flag).map(|known| known.name.to_vec()),
        );
        if !names.is_empty()
            && let Ok((needs, survey)) =
                self.answer(&Recipe { prelude: &recipe.prelude.with_flags_alone(), ..*recipe })
            && self.never_looks_up(recipe, &needs, &survey, &names)?
        {
            return Ok((needs, survey));
        }
        self.answer(recipe)
    }

    fn never_looks_up(&self, recipe: &Recipe, needs: &Needs, survey: &Survey, names: &Names) -> Result<bool> {
        let name = self.name(&recipe::command(recipe.cc1, needs), &survey.digest, "lookups")?;
        let mut lookups: Lookups = self.recorder.cache.value(&name).unwrap_or_default();
        if !names.is_subset(&lookups.never) && names.is_disjoint(&lookups.perhaps) {
            lookups.extend(self.task, recipe, needs, survey, names)?;
            self.recorder.cache.put(&name, &lookups, &[]);
        }
        Ok(names.is_subset(&lookups.never))
    }

    fn answer(&self, recipe: &Recipe) -> Result<(Needs, Survey)> {
        let (cache, (question, text)) = (self.recorder.cache, survey::question(recipe));
        let name = self.name(&question, &text, "needs")?;
        if let Some(Answer { needs, evidence }) = cache.value(&name) {
            let survey = self.survey_with(recipe, &needs)?;
            if Self::evidence(recipe, &survey) == evidence {
                return Ok((needs, survey));
            }
        }
        let (needs, files): (Needs, BTreeSet<OsString>) = survey::needs(self.task, recipe)?;
        let survey = self.survey_with(recipe, &needs)?;
        if let Some(file) = files.symmetric_difference(&survey.dependencies).next() {
            anyhow::bail!("its headers would not all be the same files, such as '{}'", file.display());
        }
        cache.put(&name, &Answer { needs: needs.clone(), evidence: Self::evidence(recipe, &survey) }, &[]);
        Ok((needs, survey))
    }

    /// Changes with the headers, and when one of the user's folders gains a file that they look for.
    fn evidence(recipe: &Recipe, survey: &Survey) -> Digest {
        let found = survey.manifest.found_by(&Search::of(recipe.cc1));
        blake3::hash(&postcard::to_stdvec(&(survey.digest, found)).expect("it is plain data")).into()
    }

    fn survey_with(&self, recipe: &Recipe, needs: &Needs) -> Result<Survey> {
        let (command, text) = (recipe::command(recipe.cc1, needs), recipe.text(needs));
        self.once(
            &self.name(&command, &text, "survey")?,
            |survey: &Survey| survey.manifest.check(self.recorder.cache).is_ok(),
            || survey::survey(self.build, self.task, self.recorder, &command, &text),
        )
    }

    /// Gives the header, or fails with the reason why there is none.
    pub fn header(&self, recipe: &Recipe, needs: &Needs, survey: &Survey) -> Result<Made> {
        let (command, text) = (recipe::command(recipe.cc1, needs), recipe.text(needs));
        let name = self.name(&command, &[&text[..], &survey.digest].concat(), "header")?;
        let is_intact = |made: &Made| self.recorder.cache.is_intact(&made.name(), made.digest);
        let made = self.once(
            &name,
            |made: &Option<Made>| made.as_ref().is_none_or(is_intact),
            || self.make(&command, &text, survey),
        )?;
        made.ok_or_else(|| anyhow!("its headers give a warning or an error"))
    }

    /// `None` if the text is at fault, which is remembered. An error, such as a full disk, may pass.
    fn make(&self, command: &Cc1, text: &[u8], survey: &Survey) -> Result<Option<Made>> {
        let Self { build, task, recorder } = *self;
        let header = task.scratch_file("pch");
        // The cache goes by files' contents, so their dates must not matter to clang either.
        let flags = ["-fno-pch-timestamp", "-fpch-instantiate-templates"].map(Arg::text);
        let output =
            task.step_on(Phase::Precompile, command.doing("-emit-pch", &header).with(flags).args(), text)?;
        // A compile that uses the header could not repeat a warning.
        if output.status.code().is_some() && output.stderr.contains_str(recipe::NAME) {
            return Ok(None);
        }
        ensure!(output.status.success() && output.stderr.is_empty(), "making it failed");
        survey.manifest.files().try_for_each(|file| recorder.ensure_settled(file))?;

        let mut bytes = survey::take(task, &header)?;
        let visible = match build.driver.toolchain.release.pch_format {
            Some(version) if command.is_device() => hide_declarations(&mut bytes, version)?,
            _ => Visible::everything(),
        };
        let made = Made { digest: blake3::hash(&bytes).into(), visible };
        files::replace(&recorder.cache.path_to_write(&made.name()), &bytes[..])
            .context("the cache cannot be written")?;
        recorder.cache.count_file(&made.name());
        Ok(Some(made))
    }
}

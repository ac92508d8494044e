//! Precompiled headers in the cache: finding one, waiting for one, and making one.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::hide::hide_declarations;
use super::recipe::Recipe;
use super::survey::{Survey, survey};
use crate::build::Build;
use crate::cache::{Cache, Digest};
use crate::exec::Task;
use crate::formats::depfile::Depfile;
use crate::graph::{Arg, Job, Step};
use crate::includes::{Recorder, Roots};
use crate::{files, job_cache};

/// How many choices of macros and folders are kept for one set of other flags.
const VARIANTS: usize = 8;
/// Compiles further apart than this are not one build.
const ONE_BUILD: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub survey: Survey,
    pub made: Option<Made>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Made {
    digest: Digest,
    /// Its files, as a depfile names them.
    pub dependencies: Vec<OsString>,
}

impl Made {
    /// A header is named by its content, so that it cannot be replaced between our check and clang's use.
    fn name(&self) -> String {
        format!("{}.pch", hex::encode(self.digest))
    }

    pub fn path(&self, cache: &Cache) -> PathBuf {
        cache.path(&self.name())
    }
}

/// The headers of one recipe, whatever the user's macros and folders.
pub struct Store<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    recorder: Recorder<'a>,
    recipe: &'a Recipe<'a>,
    /// The header that this one goes on top of.
    base: Option<&'a Made>,
    name: String,
}

impl<'a> Store<'a> {
    pub fn new(build: &'a Build, task: &'a Task, recipe: &'a Recipe, base: Option<&'a Made>) -> Result<Self> {
        let recorder = build.recorder().context("the cache is off")?;
        let job = Job { args: recipe.common_command().args(), ..task.job.clone() };
        let (mut key, _) =
            job_cache::key_of(&job, task.workspace.path(), recorder, &Roots::default(), |_| false)?;
        key.add("the text", [recipe.text_to_anchor(|_| false), recipe.includes().concat()].concat());
        // A header records where its base is.
        key.add(
            "the base",
            base.map(|base| base.path(recorder.cache)).unwrap_or_default().as_os_str().as_encoded_bytes(),
        );
        Ok(Self { build, task, recorder, recipe, base, name: key.name() })
    }

    fn entry(&self, ending: impl std::fmt::Display) -> String {
        format!("{}.{ending}", self.name)
    }

    /// Whether any compile has got as far as a survey.
    pub fn is_known(&self) -> bool {
        (0..VARIANTS).any(|variant| self.recorder.cache.last_used(&self.entry(variant)).is_some())
    }

    /// Making a header costs a third more than a compile, so it waits for a second one to want it. A
    /// build of many sources bets that one will, unless its last such bet is still open.
    pub fn is_worth_making(&self) -> bool {
        let (cache, invocation) = (self.recorder.cache, &self.build.driver.invocation);
        let is_first = File::create_new(cache.path_to_write(&self.entry("wanted"))).is_ok();
        let bet = format!("{}.bet", blake3::hash(self.task.job.side.to_string().as_bytes()));
        let is_recent =
            cache.last_used(&bet).is_some_and(|time| time.elapsed().unwrap_or_default() < ONE_BUILD);
        let open_bet = cache.value::<String>(&bet).filter(|name| is_recent && !name.is_empty());
        if !is_first {
            if open_bet.as_ref() == Some(&self.name) {
                cache.put(&bet, &"", &[]);
            }
            return true;
        }
        let bets = open_bet.is_none()
            && (invocation.sources().count() > 1 || self.build.settings.is_under_build_system);
        if bets {
            cache.put(&bet, &self.name, &[]);
        }
        bets
    }

    /// The record that fits this compile, with its entry's name.
    fn find(&self) -> Option<(String, Record)> {
        let cache = self.recorder.cache;
        (0..VARIANTS).map(|variant| self.entry(variant)).find_map(|name| {
            let mut record: Record = cache.get(&name, |Record { survey, .. }: &Record| {
                let fits = self.recipe.choices(&survey.vocabulary, &survey.manifest) == survey.choices;
                (fits && survey.manifest.check(cache).is_ok()).then(Vec::new)
            })?;
            record.made.take_if(|made| !cache.is_intact(&made.name(), made.digest));
            Some((name, record))
        })
    }

    /// Gives the header, or fails with the reason why this compile has none.
    pub fn get(&self) -> Result<(Survey, Made)> {
        if let Some((_, Record { survey, made })) = self.find() {
            self.check(&survey)?;
            if let Some(made) = made {
                return Ok((survey, made));
            }
        }
        let _lock = self.build.lock(self.task, &self.name)?;
        let (name, mut record) = self.find().map_or_else(|| self.start_record(), Ok)?;
        if record.made.is_none() && self.check(&record.survey).is_ok() {
            match self.make(&record.survey)? {
                Ok(made) => record.made = Some(made),
                Err(fault) => record.survey.fault = Some(fault),
            }
        }
        self.recorder.cache.put(&name, &record, &[]);
        self.check(&record.survey)?;
        Ok((record.survey, record.made.context("it was not made")?))
    }

    fn check(&self, survey: &Survey) -> Result<()> {
        survey
            .fault
            .clone()
            .map_or_else(|| self.recipe.check_order(&survey.vocabulary), |fault| Err(anyhow!(fault)))
    }

    /// It takes the place of the variant that was used longest ago.
    fn start_record(&self) -> Result<(String, Record)> {
        let survey = survey(self.task, self.recipe, self.recorder, &self.build.driver.toolchain.root)?;
        let names = (0..VARIANTS).map(|variant| self.entry(variant));
        let oldest =
            names.min_by_key(|name| self.recorder.cache.last_used(name)).expect("there are variants");
        Ok((oldest, Record { survey, made: None }))
    }

    /// The inner error is a fault of the text. The outer one, such as a full disk or a signal, may pass.
    fn make(&self, survey: &Survey) -> Result<Result<Made, String>> {
        let Self { task, recipe, recorder: Recorder { cache, .. }, .. } = *self;
        let (header, depfile) = (task.scratch_file("pch"), task.scratch_file("d"));
        // The cache goes by files' contents, so their dates must not matter to clang either.
        let mut flags = Vec::from(
            ["-fno-pch-timestamp", "-sys-header-deps", "-MT", "_", "-dependency-file"].map(Arg::text),
        );
        flags.push(Arg::output(&depfile));
        flags.extend(match self.base {
            // Another library's templates may yet meet the source's overloads, so they wait for its end.
            Some(base) => vec![Arg::text("-include-pch"), Arg::text(base.path(cache))],
            None => vec![Arg::text("-fpch-instantiate-templates")],
        });
        let command = recipe
            .command(recipe.consults(&survey.vocabulary, &survey.manifest))
            .doing("-emit-pch", &header)
            .with(flags);
        let stdin = Some(task.write_scratch("h", recipe.text(&survey.choices))?);
        let output =
            task.run(Job { step: Step::Precompile, args: command.args(), stdin, ..task.job.clone() })?;
        // A compile that uses the header could not repeat a warning.
        if output.status.code().is_some() && output.stderr.contains_str(super::recipe::NAME) {
            return Ok(Err("its headers give a warning or an error".into()));
        }
        ensure!(output.status.success() && output.stderr.is_empty(), "making it failed");
        survey.manifest.files().try_for_each(|file| self.recorder.ensure_settled(file))?;

        let mut bytes = task.workspace.read(&header)?;
        fs::remove_file(task.path_of(&header))?;
        let format = self
            .build
            .driver
            .toolchain
            .release
            .pch_format
            .filter(|_| command.is_device() && self.base.is_none());
        format.map_or(Ok(()), |version| hide_declarations(&mut bytes, version))?;
        let listed = Depfile::parse(&task.workspace.read(&depfile)?)?.files;
        let made = Made {
            digest: blake3::hash(&bytes).into(),
            dependencies: listed.into_iter().map(Into::into).collect(),
        };
        files::replace(&cache.path_to_write(&made.name()), &bytes[..])
            .context("the cache cannot be written")?;
        cache.count_file(&made.name());
        Ok(Ok(made))
    }
}

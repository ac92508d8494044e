//! Runs a pass with its source's prefix precompiled. On any doubt the caller runs it plainly.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::examine::Examination;
use super::prefix::Prefix;
use super::reads::{Reads, Recorder};
use super::search::Search;
use super::{Pch, Shortcuts, Watched, cached};
use crate::cache::Digest;
use crate::files;
use crate::formats::depfile::Depfile;
use crate::formats::{integration_header, words};
use crate::graph::{Job, Step};
use crate::plan::pass;

/// Making one costs as much as it saves in two passes.
const SOURCES_BEFORE_MAKING: usize = 2;
/// Sources that are compiled further apart than this are not one build.
const ONE_BUILD: Duration = Duration::from_secs(15 * 60);
/// A smaller cache would evict them as they are made.
const SMALLEST_CACHE: u64 = 256 << 20;

const BEFORE: &str = include_str!("../../toolchains/pch/before.h");
const END: &str = include_str!("../../toolchains/pch/end.h");
const AFTER: &str = include_str!("../../toolchains/pch/after.h");

/// What the cache knows of one prefix under one set of flags.
#[derive(Serialize, Deserialize)]
struct Record {
    reads: Reads,
    /// The precompiled header's digest, or why this prefix is not fit for one.
    header: Result<Digest, String>,
    /// Every identifier in the prefix, each between spaces.
    words: Vec<u8>,
    /// What the prefix adds to the user's depfile.
    dependencies: Vec<OsString>,
}

/// One prefix for one pass.
struct Attempt<'a> {
    shortcuts: &'a Shortcuts<'a>,
    recorder: Recorder<'a>,
    prefix: Prefix,
    /// The pass without all that is particular to its source.
    shared: Job,
    /// Whether the header holds instantiated templates. That is faster, but a host pass then writes
    /// its functions in another order.
    instantiates: bool,
    name: String,
}

impl Shortcuts<'_> {
    /// Fails with the reason why the pass must run plainly.
    pub(super) fn with_precompiled_header(
        &self,
        watched: &Watched,
        recorder: Recorder,
    ) -> Result<(Output, Reads)> {
        let (job, search) = (&watched.job, Search::of(&watched.job));
        ensure!(recorder.cache.settings.limit >= SMALLEST_CACHE, "the cache is too small");
        ensure!(!job.has("-imacros") && !job.has("-debug-info-macro"), "it has -imacros or -fdebug-macro");
        // Debug information would lack the `using` declarations of the prefix. Only the eager form
        // may change an object, and no form may change an image.
        let may_differ = self.options.pch == Pch::Eager && job.step == Step::HostPass;
        ensure!(may_differ || !describes_declarations(job), "it writes full debug information");
        let start = match job.step {
            Step::DevicePass => Prefix::default(),
            _ => {
                let header = fs::read(
                    self.path_of(pass::integration_header(job).context("it has no integration header")?),
                )?;
                // They would then be constructed after the prefix's own variables, and not before.
                ensure!(
                    !integration_header::has_constructors(&header),
                    "its integration header registers device globals or kernels"
                );
                Prefix::after_integration_header(&header)
                    .context("its integration header includes more headers")?
            }
        };
        let eager = (self.options.pch == Pch::Eager).then(|| start.clone().eager(&search)).flatten();
        let mut doubt = anyhow!("more than simple directives come before sycl.hpp");
        for prefix in eager.into_iter().chain(start.exact(&search)) {
            let attempt = Attempt::new(self, recorder, job, prefix)?;
            let record = attempt.stored().map_or_else(|| attempt.make_if_due(&search.source), Ok)?;
            match attempt.header_in(&record) {
                Ok(header) => return attempt.run(watched, header, record),
                Err(reason) => doubt = reason,
            }
        }
        Err(doubt)
    }
}

fn describes_declarations(pass: &Job) -> bool {
    pass.texts()
        .any(|word| words::after(word, "-debug-info-kind=").is_some_and(|kind| !words::starts(kind, "line-")))
}

impl<'a> Attempt<'a> {
    fn new(shortcuts: &'a Shortcuts, recorder: Recorder<'a>, job: &Job, prefix: Prefix) -> Result<Self> {
        let shared = pass::shared_by_sources(job);
        let (mut key, _) = cached::key_of(&shared, shortcuts.workspace.path(), recorder, |_| false)?;
        let instantiates = job.step == Step::DevicePass || shortcuts.options.pch == Pch::Eager;
        key.add_value("the instantiation", &instantiates);
        key.add("the prefix", prefix.text());
        // The header records where its source is.
        key.add("the cache", recorder.cache.settings.folder.as_encoded_bytes());
        Ok(Self { shortcuts, recorder, prefix, shared, instantiates, name: key.name() })
    }

    fn file(&self, ending: &str) -> String {
        format!("{}.{ending}", self.name)
    }

    /// Named by its content, so that it cannot be replaced between our check and clang's use.
    fn header_file(digest: Digest) -> String {
        format!("{}.pch", hex::encode(digest))
    }

    fn stored(&self) -> Option<Record> {
        let cache = self.recorder.cache;
        let record: Record = cache.value(&self.name)?;
        let is_whole = |digest| cache.digest(&cache.path(&Self::header_file(digest))) == Some(digest);
        (record.reads.check(cache).is_ok() && record.header.as_ref().ok().copied().is_none_or(is_whole))
            .then_some(record)
    }

    /// The header, if it serves this source.
    fn header_in(&self, record: &Record) -> Result<Digest> {
        let real = |file: &Path| fs::canonicalize(file).ok();
        for file in &self.prefix.files {
            let is_same = |read: &Path| read.file_name() == file.file_name() && real(read) == real(file);
            ensure!(
                !record.reads.files().any(is_same),
                "'{}' is included by one of its own headers",
                file.display()
            );
        }
        for name in &self.prefix.unseen_macros {
            ensure!(
                !record.words.contains_str([b" ", &name[..], b" "].concat()),
                "the headers consult the macro '{name}'"
            );
        }
        record.header.clone().map_err(anyhow::Error::msg)
    }

    /// Notes that `source` would use the header. Makes it if enough have, and nobody else is.
    fn make_if_due(&self, source: &Path) -> Result<Record> {
        ensure!(!self.shortcuts.options.is_whole_program, "a program of one source does not make one");
        let (cache, list) = (self.recorder.cache, self.file("sources"));
        let is_recent =
            cache.last_used(&list).is_some_and(|time| time.elapsed().unwrap_or_default() < ONE_BUILD);
        let mut sources: BTreeSet<OsString> =
            is_recent.then(|| cache.value(&list)).flatten().unwrap_or_default();
        if sources.insert(std::path::absolute(source)?.into()) {
            cache.put(&list, &sources, &[]);
        }
        ensure!(sources.len() >= SOURCES_BEFORE_MAKING, "too few sources have its prefix so far");
        let lock =
            File::create(cache.path_to_write(&self.file("lock"))).context("the cache cannot be written")?;
        lock.try_lock().ok().context("another job is making it")?;
        if let Some(record) = self.stored() {
            return Ok(record);
        }
        let record = self.make()?;
        cache.put(&self.name, &record, &[]);
        Ok(record)
    }

    /// The file that is precompiled. Clang looks for it again at each use.
    fn write_source(&self) -> Result<PathBuf> {
        let path = self.recorder.cache.path_to_write(&self.file("h"));
        let text = [BEFORE.as_bytes(), &self.prefix.text(), END.as_bytes()].concat();
        if fs::read(&path).ok().as_ref() != Some(&text) {
            files::replace(&path, &text[..])?;
        }
        self.recorder.cache.touch(&self.file("h"));
        Ok(path)
    }

    fn make(&self) -> Result<Record> {
        let (shortcuts, cache) = (self.shortcuts, self.recorder.cache);
        let Examination { reads, words, fault } =
            shortcuts.examine(&self.prefix, &self.shared, self.recorder)?;
        let unfit =
            |reads, fault| Record { reads, header: Err(fault), words: Vec::new(), dependencies: Vec::new() };
        if let Some(fault) = fault {
            return Ok(unfit(reads, fault));
        }
        let (source, header) = (self.write_source()?, shortcuts.scratch_file(&self.shared, "pch"));
        let depfile = shortcuts.scratch_file(&self.shared, "d");
        let output = shortcuts.spawn(&pass::precompiling(
            &self.shared,
            &source,
            &header,
            &depfile,
            self.instantiates,
        ))?;
        ensure!(output.status.code().is_some(), "making it was cut short");
        // A pass that uses it could not repeat a warning.
        if !output.status.success() || !output.stderr.is_empty() {
            return Ok(unfit(reads, "its prefix gives a warning or an error".into()));
        }
        reads.files().try_for_each(|file| self.recorder.ensure_settled(file))?;
        let (header, listed) =
            (shortcuts.path_of(&header), Depfile::parse(&fs::read(shortcuts.path_of(&depfile))?)?);
        let digest = cache.digest(&header).context("no header was written")?;
        files::replace(&cache.path_to_write(&Self::header_file(digest)), File::open(&header)?)?;
        fs::remove_file(header)?;
        cache.count_file(&Self::header_file(digest));
        let dependencies = listed.files.into_iter().map(Into::into).collect();
        Ok(Record { reads, header: Ok(digest), words, dependencies })
    }

    fn run(&self, watched: &Watched, header: Digest, record: Record) -> Result<(Output, Reads)> {
        let (shortcuts, cache) = (self.shortcuts, self.recorder.cache);
        let (source, header) = (self.write_source()?, Self::header_file(header));
        cache.touch(&header);
        let after = shortcuts.scratch_file(&watched.job, "h");
        let output =
            shortcuts.spawn(&pass::with_precompiled(&watched.job, &cache.path(&header), &after, AFTER))?;
        let names_ours = [&self.name, "/sycl-integration-", "/sycl-precompiled-"]
            .iter()
            .any(|name| output.stderr.contains_str(name));
        ensure!(
            output.status.success() && !names_ours,
            "with it the pass failed, or warned about the prefix"
        );

        // We only guessed at clang's search for the headers that we looked into.
        let included = super::reads::included(&fs::read(shortcuts.path_of(&watched.graph))?, &watched.job)?;
        let roots: Vec<PathBuf> = Search::of(&watched.job).roots().collect();
        ensure!(
            self.prefix.files.iter().all(|file| included.contains(file) || roots.contains(file)),
            "clang found other headers than we did"
        );

        if let Some(file) = pass::depfile(&watched.job).map(|file| shortcuts.path_of(file)) {
            let mut depfile = Depfile::parse(&fs::read(&file)?)?;
            depfile.extend(record.dependencies.into_iter().map(PathBuf::from));
            depfile.files.retain(|file| file.file_name() != source.file_name() && !super::is_generated(file));
            fs::write(file, depfile.write(false))?;
        }
        Ok((output, record.reads))
    }
}

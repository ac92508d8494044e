//! Runs a pass with its source's prefix precompiled. On any doubt the caller runs it plainly.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::prefix::Prefix;
use super::reads::{Reads, Recorder};
use super::search::Search;
use super::{Pch, Shortcuts, Watched, cached, directives, preprocessed};
use crate::cache::Digest;
use crate::files;
use crate::formats::depfile::Depfile;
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
    /// The precompiled header's digest, or `None` if this prefix is not fit for one.
    header: Option<Digest>,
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
    name: String,
}

impl Shortcuts<'_> {
    pub(super) fn with_precompiled_header(
        &self,
        watched: &Watched,
        recorder: Recorder,
    ) -> Option<(Output, Reads)> {
        let (job, search) = (&watched.job, Search::of(&watched.job));
        if recorder.cache.settings.limit < SMALLEST_CACHE
            || job.has("-imacros")
            || job.has("-debug-info-macro")
        {
            return None;
        }
        let start = match job.step {
            Step::DevicePass => Prefix::default(),
            _ => Prefix::after_integration_header(
                &fs::read(self.path_of(pass::integration_header(job)?)).ok()?,
            )?,
        };
        let eager = (self.options.pch == Pch::Eager).then(|| start.clone().eager(&search)).flatten();
        for prefix in eager.into_iter().chain(start.exact(&search)) {
            let attempt = Attempt::new(self, recorder, job, prefix).ok()?;
            let record = attempt.stored().or_else(|| attempt.make_if_due(&search.source))?;
            if attempt.fits(&record) {
                return attempt.run(watched, record).ok();
            }
        }
        None
    }
}

impl<'a> Attempt<'a> {
    fn new(shortcuts: &'a Shortcuts, recorder: Recorder<'a>, job: &Job, prefix: Prefix) -> Result<Self> {
        let shared = pass::shared_by_sources(job);
        let (mut key, _) = cached::key_of(&shared, shortcuts.workspace.path(), recorder, |_| false)?;
        key.add("the prefix", prefix.text());
        // The header records where its source is.
        key.add("the cache", recorder.cache.settings.folder.as_encoded_bytes());
        Ok(Self { shortcuts, recorder, prefix, shared, name: key.name() })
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
        (record.reads.check(cache).is_ok() && record.header.is_none_or(is_whole)).then_some(record)
    }

    fn fits(&self, record: &Record) -> bool {
        let real = |file: &Path| fs::canonicalize(file).ok();
        let is_in_prefix = |file: &PathBuf| {
            record.reads.files().any(|read| read.file_name() == file.file_name() && real(read) == real(file))
        };
        let is_mentioned = |name: &BString| record.words.contains_str([b" ", &name[..], b" "].concat());
        record.header.is_some()
            && !self.prefix.files.iter().any(is_in_prefix)
            && !self.prefix.unseen_macros.iter().any(is_mentioned)
    }

    /// Notes that `source` would use the header. Makes it if enough have, and nobody else is.
    fn make_if_due(&self, source: &Path) -> Option<Record> {
        let (cache, list) = (self.recorder.cache, self.file("sources"));
        let is_recent =
            cache.last_used(&list).is_some_and(|time| time.elapsed().unwrap_or_default() < ONE_BUILD);
        let mut sources: BTreeSet<OsString> =
            is_recent.then(|| cache.value(&list)).flatten().unwrap_or_default();
        if !self.shortcuts.options.is_whole_program
            && sources.insert(std::path::absolute(source).ok()?.into())
        {
            cache.put(&list, &sources, &[]);
        }
        if self.shortcuts.options.is_whole_program || sources.len() < SOURCES_BEFORE_MAKING {
            return None;
        }
        let lock = File::create(cache.path_to_write(&self.file("lock"))).ok()?;
        lock.try_lock().ok()?;
        self.stored().or_else(|| {
            let record = self.make().ok()?;
            cache.put(&self.name, &record, &[]);
            Some(record)
        })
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
        let (mut record, is_fit) = self.examine()?;
        if !is_fit {
            return Ok(record);
        }
        let (source, header) = (self.write_source()?, shortcuts.scratch_file(&self.shared, "pch"));
        let depfile = shortcuts.scratch_file(&self.shared, "d");
        let output = shortcuts.spawn(&pass::precompiling(&self.shared, &source, &header, &depfile))?;
        ensure!(output.status.code().is_some(), "it was killed");
        // A pass that uses it could not repeat a warning.
        if output.status.success() && output.stderr.is_empty() {
            record.reads.files().try_for_each(|file| self.recorder.ensure_settled(file))?;
            let (header, listed) =
                (shortcuts.path_of(&header), Depfile::parse(&fs::read(shortcuts.path_of(&depfile))?)?);
            let digest = cache.digest(&header).context("no header was written")?;
            files::replace(&cache.path_to_write(&Self::header_file(digest)), File::open(&header)?)?;
            fs::remove_file(header)?;
            cache.count_file(&Self::header_file(digest));
            record.header = Some(digest);
            record.dependencies =
                listed.files.into_iter().filter(|file| *file != source).map(Into::into).collect();
        }
        Ok(record)
    }

    /// Preprocesses the prefix twice over. It is fit if it reaches SYCL both times, has no device
    /// code, and the second time adds no token and changes no macro.
    fn examine(&self) -> Result<(Record, bool)> {
        const REACHED: &[u8] = b"__prefix_reached\n";
        const AGAIN: &[u8] = b"__prefix_again\n";
        let shortcuts = self.shortcuts;
        let once = self.prefix.text_with(REACHED);
        let (source, text) =
            (shortcuts.scratch_file(&self.shared, "h"), shortcuts.scratch_file(&self.shared, "ii"));
        let watched = shortcuts.watch(&pass::listing_macros(
            &self.shared,
            &source,
            [&once, AGAIN, &once].concat(),
            &text,
        ));
        ensure!(shortcuts.spawn(&watched.job)?.status.success(), "it does not preprocess");
        let reads = shortcuts.reads_of(&watched, self.recorder, Reads::default())?;

        let (mut macros, mut first_macros, mut reached) = (BTreeMap::new(), None, 0);
        let mut words: BTreeSet<Vec<u8>> = BTreeSet::new();
        let mut add_words = |text: &[u8]| {
            directives::words(text).for_each(|word| _ = words.contains(word) || words.insert(word.to_vec()));
        };
        let is_quiet = preprocessed::all_lines(&shortcuts.path_of(&text), shortcuts.toolchain, |line| {
            add_words(line.text);
            let name = || directives::words(line.text).nth(1).unwrap_or_default().to_vec();
            match line.text {
                text if text == REACHED.trim_ascii() => reached += 1,
                text if text == AGAIN.trim_ascii() => first_macros = Some(macros.clone()),
                text if text.starts_with(b"#define ") => _ = macros.insert(name(), blake3::hash(text)),
                text if text.starts_with(b"#undef ") => _ = macros.remove(&name()),
                // This one is meant to be read again, and then only repeats its declarations.
                _ if first_macros.is_some() => {
                    return line.file.ends_with(b"/assert.h") || line.file.ends_with(b"/cassert");
                }
                _ => return !line.may_start_device_code(),
            }
            true
        })?;
        for file in reads.files() {
            let text = fs::read(file)?;
            directives::anywhere(&text)
                .filter(|found| found.is_condition())
                .for_each(|found| add_words(&found.rest));
        }
        let is_fit = is_quiet
            && reached == 2
            && first_macros == Some(macros)
            && reads
                .files()
                .all(|file| file.is_absolute() && !file.as_os_str().as_encoded_bytes().contains_str("/./"))
            && !words.contains(&b"__BASE_FILE__"[..]);
        let words = words.iter().flat_map(|word| [b" ", &word[..]].concat()).chain([b' ']).collect();
        Ok((Record { reads, header: None, words, dependencies: Vec::new() }, is_fit))
    }

    fn run(&self, watched: &Watched, record: Record) -> Result<(Output, Reads)> {
        let (shortcuts, cache) = (self.shortcuts, self.recorder.cache);
        let (source, header) =
            (self.write_source()?, Self::header_file(record.header.context("it is not fit")?));
        cache.touch(&header);
        let after = shortcuts.scratch_file(&watched.job, "h");
        let output =
            shortcuts.spawn(&pass::with_precompiled(&watched.job, &cache.path(&header), &after, AFTER))?;
        let names_ours = [&self.name, "/sycl-integration-", "/sycl-precompiled-"]
            .iter()
            .any(|name| output.stderr.contains_str(name));
        ensure!(output.status.success() && !names_ours, "its messages may differ");

        // We only guessed at clang's search for the headers that we looked into.
        let included = super::reads::included(&fs::read(shortcuts.path_of(&watched.graph))?, &watched.job)?;
        let roots: Vec<PathBuf> = Search::of(&watched.job).roots().collect();
        ensure!(
            self.prefix.files.iter().all(|file| included.contains(file) || roots.contains(file)),
            "it read other files"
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

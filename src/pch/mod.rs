//! Chooses or makes a precompiled header for a compile. On any doubt the caller compiles plainly.

mod prefix;
mod validate;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::build::Build;
use crate::cache::Digest;
use crate::exec::Task;
use crate::formats::depfile::Depfile;
use crate::formats::integration_header;
use crate::frontend::{Frontend, Role};
use crate::graph::{Arg, Job, Step};
use crate::includes::{self, Manifest, Recorder, Search};
use crate::settings::Pch;
use crate::words;
use crate::{files, job_cache};

use prefix::Prefix;
use validate::{Examination, validate};

/// What a compile calls the header that follows a precompiled one. No such file exists.
const AFTER_NAME: &str = "/sycl-precompiled-after.h";

/// Making one costs as much as it saves in two compiles.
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
    reads: Manifest,
    /// The precompiled header's digest, or why this prefix is not fit for one.
    header: Result<Digest, String>,
    /// Every identifier in the prefix, each between spaces.
    words: Vec<u8>,
    /// What the prefix adds to the user's depfile.
    dependencies: Vec<OsString>,
}

/// One prefix for one compile.
struct Attempt<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    recorder: Recorder<'a>,
    prefix: Prefix,
    /// The command without all that is particular to its source.
    shared: Frontend,
    /// Whether the header holds instantiated templates. That is faster, but a host compile then
    /// writes its functions in another order.
    instantiates: bool,
    name: String,
}

/// A precompiled header that is ready for one compile.
pub struct Header<'a> {
    attempt: Attempt<'a>,
    digest: Digest,
    record: Record,
}

/// Fails with the reason why the compile must run plainly.
pub fn choose<'a>(
    build: &'a Build,
    task: &'a Task,
    frontend: &Frontend,
    recorder: Recorder<'a>,
) -> Result<Header<'a>> {
    let (search, is_eager) = (Search::of(frontend), build.settings.pch == Pch::Eager);
    ensure!(recorder.cache.settings.limit >= SMALLEST_CACHE, "the cache is too small");
    ensure!(
        !frontend.has("-imacros") && !frontend.has("-debug-info-macro"),
        "it has -imacros or -fdebug-macro"
    );
    // Debug information would lack the `using` declarations of the prefix. Only the eager form
    // may change an object, and no form may change an image.
    let describes_declarations =
        frontend.value("-debug-info-kind=").is_some_and(|kind| !words::starts(kind, "line-"));
    ensure!(is_eager && !frontend.is_device() || !describes_declarations, "it writes full debug information");
    let start = if frontend.is_device() {
        Prefix::default()
    } else {
        let header =
            task.workspace.read(frontend.integration_header().context("it has no integration header")?)?;
        // They would then be constructed after the prefix's own variables, and not before.
        ensure!(
            !integration_header::has_constructors(&header),
            "its integration header registers device globals or kernels"
        );
        Prefix::after_integration_header(&header).context("its integration header includes more headers")?
    };
    let eager = is_eager.then(|| start.clone().eager(&search)).flatten();
    let mut doubt = anyhow!("more than simple directives come before sycl.hpp");
    for prefix in eager.into_iter().chain(start.exact(&search)) {
        let attempt = Attempt::new(build, task, recorder, frontend, prefix)?;
        let record = attempt.stored().map_or_else(|| attempt.make_if_due(&search.source), Ok)?;
        match attempt.header_in(&record) {
            Ok(digest) => return Ok(Header { attempt, digest, record }),
            Err(reason) => doubt = reason,
        }
    }
    Err(doubt)
}

impl<'a> Attempt<'a> {
    fn new(
        build: &'a Build,
        task: &'a Task,
        recorder: Recorder<'a>,
        frontend: &Frontend,
        prefix: Prefix,
    ) -> Result<Self> {
        let shared = frontend.on(Arg::text("-")).keeping(|flag| {
            let is_own = matches!(
                flag.role,
                Role::Output | Role::SideOutput | Role::Depfile | Role::Label | Role::Forced
            );
            !is_own || flag.name == "-sys-header-deps"
        });
        let job = Job { args: shared.args(), ..task.job.clone() };
        let (mut key, _) = job_cache::key_of(&job, task.workspace.path(), recorder, |_| false)?;
        let instantiates = frontend.is_device() || build.settings.pch == Pch::Eager;
        key.add_value("the instantiation", &instantiates);
        key.add("the prefix", prefix.text());
        // The header records where its source is.
        key.add("the cache", recorder.cache.settings.folder.as_encoded_bytes());
        Ok(Self { build, task, recorder, prefix, shared, instantiates, name: key.name() })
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
        let invocation = &self.build.driver.invocation;
        ensure!(
            !invocation.links() || invocation.sources().count() > 1,
            "a program of one source does not make one"
        );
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
        let (task, cache) = (self.task, self.recorder.cache);
        let Examination { reads, words, fault } =
            validate(self.build, task, &self.prefix, &self.shared, self.recorder)?;
        let unfit =
            |reads, fault| Record { reads, header: Err(fault), words: Vec::new(), dependencies: Vec::new() };
        if let Some(fault) = fault {
            return Ok(unfit(reads, fault));
        }
        let (source, header, depfile) =
            (self.write_source()?, task.scratch_file("pch"), task.scratch_file("d"));
        // The cache goes by files' contents, so their dates must not matter to clang either.
        let flags = ["-fno-pch-timestamp", "-MT", "_", "-dependency-file"]
            .map(Arg::text)
            .into_iter()
            .chain([Arg::output(&depfile)]);
        let flags = flags.chain(self.instantiates.then(|| Arg::text("-fpch-instantiate-templates")));
        let output = task.step(
            Step::Precompile,
            self.shared.doing("-emit-pch", &header).with(flags).on(Arg::text(source)).args(),
        )?;
        // Only a message about the text says something of the prefix. A full disk or a signal may pass.
        let is_about_text = output.status.code().is_some()
            && output.stderr.contains_str(" generated.")
            && !output.stderr.contains_str("unable to");
        ensure!(is_about_text || output.status.success(), "making it failed");
        // A compile that uses it could not repeat a warning.
        if !output.stderr.is_empty() {
            return Ok(unfit(reads, "its prefix gives a warning or an error".into()));
        }
        reads.files().try_for_each(|file| self.recorder.ensure_settled(file))?;
        let (header, listed) = (task.path_of(&header), Depfile::parse(&task.workspace.read(&depfile)?)?);
        let digest = cache.digest(&header).context("no header was written")?;
        files::replace(&cache.path_to_write(&Self::header_file(digest)), File::open(&header)?)?;
        fs::remove_file(header)?;
        cache.count_file(&Self::header_file(digest));
        let dependencies = listed.files.into_iter().map(Into::into).collect();
        Ok(Record { reads, header: Ok(digest), words, dependencies })
    }
}

impl Header<'_> {
    /// The command that uses it.
    pub fn apply(&self, frontend: &Frontend) -> Result<Frontend> {
        let (cache, header) = (self.attempt.recorder.cache, Attempt::header_file(self.digest));
        self.attempt.write_source()?;
        cache.touch(&header);
        let mut flags =
            vec![Arg::text("-include-pch"), Arg::text(cache.path(&header)), Arg::text("-include")];
        if let Some(integration_header) = frontend.value("-include-internal-header") {
            // Beside a precompiled header that flag is ignored, and the kernels would be lost.
            flags.push(Arg::text(integration_header));
        } else {
            let remap =
                Arg::input(&self.attempt.task.write_scratch("h", AFTER)?).after(format!("{AFTER_NAME};"));
            flags.extend([Arg::text(AFTER_NAME), Arg::text("-remap-file"), remap]);
        }
        Ok(frontend.without("-include-internal-header").with(flags))
    }

    /// Completes the compile's depfile and gives what the header read, or fails if it must run again plainly.
    pub fn accept(self, frontend: &Frontend, output: &Output, graph: &[u8]) -> Result<Manifest> {
        let Self { attempt, record, .. } = self;
        let names_ours = [&attempt.name, "/sycl-integration-", "/sycl-precompiled-"]
            .iter()
            .any(|name| output.stderr.contains_str(name));
        ensure!(
            output.status.success() && !names_ours,
            "with it the compile failed, or warned about the prefix"
        );

        // We only guessed at clang's search for the headers that we looked into.
        let included = includes::included(graph, frontend)?;
        let roots: Vec<PathBuf> = Search::of(frontend).roots().collect();
        ensure!(
            attempt.prefix.files.iter().all(|file| included.contains(file) || roots.contains(file)),
            "clang found other headers than we did"
        );

        if let Some(file) = frontend.file("-dependency-file").map(|file| attempt.task.path_of(file)) {
            let mut depfile = Depfile::parse(&fs::read(&file)?)?;
            depfile.extend(record.dependencies.into_iter().map(PathBuf::from));
            depfile.files.retain(|file| !file.ends_with(attempt.file("h")) && !includes::is_generated(file));
            fs::write(file, depfile.write(false))?;
        }
        Ok(record.reads)
    }
}

//! Decides whether a compile may start from a snapshot, has it done, and checks the result.

use std::path::{Path, PathBuf};
use std::process::Output;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use itertools::Itertools;

use super::alias::{self, Alias};
use super::descriptions::{self, Split};
use super::history::{History, Visit};
use super::leading::{self, Leading};
use super::protocol;
use super::request::{self, Request, Setback};
use crate::cache::Digest;
use crate::compile::includes::{self, Recorder, Roots};
use crate::compile::job_cache;
use crate::context::Build;
use crate::exec::{Done, Task};
use crate::formats::depfile::Depfile;
use crate::plan::cc1::{Cc1, Flag, INTEGRATION_NAMES, INTEGRATION_OUTPUTS, Role, UNIQUE_PREFIX};
use crate::plan::graph::{Arg, File, Job};
use crate::support::environment::variable;
use crate::support::{files, sys, words};

/// With the first three, the result records how the text is laid out. With the last, a host compile would not
/// fail on a kernel that has lost its description.
const UNFIT_FLAGS: &[&str] =
    &["-debug-info-macro", "-fcoverage-mapping", "-fembed-*", "-fno-sycl-unnamed-lambda"];
/// It names a header by its content.
const PRECOMPILED: &str = "-include-pch";
/// How a compile was done, if it did not read its leading text.
pub const RESUMED: &str = "from a snapshot";
const GRAPH: &str = "/sycl-includes.dot";

/// A compile that can start from a snapshot, or leave one.
pub struct Snapshot<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    cc1: &'a Cc1,
    recorder: Recorder<'a>,
    alias: Alias,
    source: Vec<u8>,
    /// The generated headers that come before the source, by name.
    openings: Vec<(String, Vec<u8>)>,
    descriptions: Vec<u8>,
    visit: Visit,
}

fn check_command(build: &Build, cc1: &Cc1) -> Result<()> {
    let is_unfit = |flag: &&Flag| {
        matches!(flag.role, Role::Unknown | Role::SideOutput) && flag.name != PRECOMPILED
            || words::listed(UNFIT_FLAGS, &flag.name)
            || flag.describes_unused_types()
    };
    if let Some(flag) = cc1.flags.iter().find(is_unfit) {
        bail!("it has the flag '{flag}'");
    }
    ensure!(build.settings.trace.is_none(), "it has the flag '-ftime-trace'");
    // Such a library may watch which files each command reads.
    ensure!(variable("LD_PRELOAD").is_none(), "LD_PRELOAD is set");
    ensure!(!cc1.is_device() || cc1.has("-disable-llvm-passes"), "its front end does not run apart");
    let prefix = cc1.value(UNIQUE_PREFIX).unwrap_or_default();
    ensure!(
        prefix.len() == protocol::PREFIX_LENGTH && cc1.source_path().is_file(),
        "it is not a SYCL source"
    );
    Ok(())
}

fn output_name(number: usize) -> String {
    format!("{}{number}", protocol::OUTPUT)
}

/// The command that any source's compile could be, given another request.
fn general(cc1: &Cc1, alias: &Alias) -> Cc1 {
    let mut numbers = 0..;
    let mut general = cc1.writing(|_| Arg::text(output_name(numbers.next().unwrap_or_default())));
    // The library supplies the generated headers.
    general.flags.retain(|flag| flag.name != "-remap-file" || flag.text().is_some());
    let general = general.setting("-o", &Arg::text("-")).on(Arg::text(&alias.path));
    if alias.is_real() { general } else { general.setting("-main-file-name", &Arg::text(alias.name())) }
}

impl<'a> Snapshot<'a> {
    /// Fails with the reason why the compile must run plainly.
    pub fn for_compile(build: &'a Build, task: &'a Task, cc1: &'a Cc1) -> Result<Self> {
        check_command(build, cc1)?;
        let (recorder, alias) = (Recorder::of(build).context("the cache is off")?, Alias::of(cc1)?);
        let (mut openings, mut descriptions) = (Vec::new(), Vec::new());
        for (name, file) in cc1.remappings().filter(|(name, _)| *name != INTEGRATION_NAMES[1]) {
            let mut opening = task.workspace.read(file)?;
            if name == INTEGRATION_NAMES[0] {
                Split { opening, descriptions } = descriptions::split(&opening)?;
            }
            openings.push((name.to_owned(), opening));
        }
        // The key would hold the source's text under its name.
        let unnamed =
            general(cc1, &alias).without(&[UNIQUE_PREFIX, "-main-file-name", PRECOMPILED]).on(Arg::text("-"));
        let job = Job { args: unnamed.args(), also_reads: Vec::new(), ..task.job.clone() };
        let (mut key, _) =
            job_cache::key_of(&job, task.workspace.path(), recorder, &Roots::default(), |_| false)?;
        key.add_value("what comes first", &(cc1.value(PRECOMPILED), &openings));
        key.add_value(
            "the names",
            &(alias.path.as_os_str(), cc1.value("-main-file-name").filter(|_| alias.is_real())),
        );
        key.add_value("the folders", &(env::current_dir()?.as_os_str(), &recorder.cache.config.folder));
        // The same paths may mean other files in another container, and another job has its own limits.
        key.add_value(
            "the container",
            &["/", "/proc/self/ns/mnt"].map(|path| files::identity(Path::new(path))),
        );
        key.add("the job", files::text_of(Path::new("/proc/self/cgroup")));
        key.add("the user", sys::user().to_le_bytes());

        let (source, mut digest) = (fs::read(cc1.source_path())?, blake3::Hasher::new());
        digest.update(key.name().as_bytes());
        let level = |part: &[u8]| digest.update(blake3::hash(part).as_bytes()).finalize().into();
        let levels: Vec<Digest> = Leading::of(&source).parts().map(level).collect();
        ensure!(!levels.is_empty(), "it does not begin with an include");
        let path = blake3::hash(alias.real.as_os_str().as_encoded_bytes()).into();
        let visit = Visit { path, text: blake3::hash(&source).into(), levels };
        Ok(Self { build, task, cc1, recorder, alias, source, openings, descriptions, visit })
    }

    fn edit_history<T>(&self, edit: impl FnOnce(&mut History) -> T) -> Result<T> {
        let (cache, name) = (self.recorder.cache, format!("{}.history", hex::encode(self.visit.levels[0])));
        let _lock = self.build.lock(self.task, &name)?;
        let mut history = cache.value(&name).unwrap_or_default();
        let result = edit(&mut history);
        cache.put(&name, &history, &[]);
        Ok(result)
    }

    /// Spares this source's next compiles a run whose result did not stand.
    pub fn refuse_source(&self) {
        let _ = self.edit_history(|history| history.refuse(self.visit.path));
    }

    /// How many parts of the leading text should be in a snapshot.
    pub fn depth(&self) -> Result<usize> {
        self.edit_history(|history| {
            let depth = history.depth_for(&self.visit);
            history.add(&self.visit);
            depth
        })?
    }

    /// Writes the compile's files, and its list of includes to `graph`.
    pub fn compile(&self, depth: usize, graph: &File) -> Result<Done> {
        let Self { task, cc1, alias, .. } = self;
        let (leading, levels) = (Leading::of(&self.source), &self.visit.levels[..depth]);
        let (request, library) =
            (self.request(&leading, depth, graph)?, request::library(self.recorder.cache)?);
        let found =
            (1..=depth).rev().find_map(|count| Some((count, request::connect(task, &levels[count - 1])?)));
        if found.as_ref().is_none_or(|(count, _)| *count < depth) {
            request.ask_for_snapshot(&levels[depth - 1], leading.start(depth).len(), depth, &library)?;
        }
        let command = general(cc1, alias).with(["-dependency-dot", GRAPH].map(Arg::text));
        let (has_succeeded, how) = match found {
            Some((_, worker)) => (request.send_to(worker, &command), RESUMED),
            None => (request.start(&command, &library), "for a snapshot"),
        };
        if let Some(count) = request.spoilt_milestone().map(|milestone| milestone.clamp(1, depth)) {
            self.edit_history(|history| history.refuse(levels[count - 1]))?;
            bail!(Setback::Spoilt(count));
        }
        ensure!(has_succeeded?, "with it the compile failed");
        let stderr = leading
            .restore_in_messages(&request.read(protocol::STDERR)?, alias.real.as_os_str().as_encoded_bytes());
        let ours = ["/sycl-integration-", protocol::MILESTONE, leading::NAME, alias::NAME, "__SYCL_OFFLOAD_"];
        ensure!(!ours.iter().any(|word| stderr.contains_str(word)), "a message would name it");
        self.restore_names()?;
        fs::write(task.path_of(graph), alias.restore_in_text(&task.workspace.read(graph)?))?;
        self.build.explain(
            &task.job,
            &format!("ran {how}"),
            format!("it has {depth} of its {} leading includes", self.visit.levels.len()),
        );
        Ok(Done { output: Output { status: Default::default(), stdout: Vec::new(), stderr }, how })
    }

    fn request(&self, leading: &Leading, depth: usize, graph: &File) -> Result<Request<'a>> {
        let Self { task, cc1, alias, openings, .. } = self;
        let (request, mut bridge) = (Request::new(task)?, alias.line_directive());
        if !self.descriptions.is_empty() {
            bridge.insert_str(0, &format!("#include \"{}\"\n", descriptions::NAME));
        }
        request.write(protocol::TEXT, leading.whole(depth, &bridge)?)?;
        request.write(protocol::SOURCE_NAME, alias.path.as_os_str().as_encoded_bytes())?;
        request.write(
            protocol::UNIQUE_PREFIX,
            cc1.value(UNIQUE_PREFIX).unwrap_or_default().as_encoded_bytes(),
        )?;
        request.write(protocol::OPENINGS, openings.iter().map(|(name, _)| name).join("\n"))?;
        openings.iter().try_for_each(|(name, text)| request.write(name, text))?;
        request.write(descriptions::NAME, &self.descriptions)?;
        if let Some(footer) = cc1.remapped(INTEGRATION_NAMES[1]) {
            request.link(INTEGRATION_NAMES[1], &task.path_of(footer))?;
        }
        for (number, file) in cc1.outputs().enumerate() {
            fs::write(task.path_of(file), "")?;
            request.link(&output_name(number), &task.path_of(file))?;
        }
        request.link(protocol::STDOUT, &task.path_of(cc1.file("-o").context("its output is not known")?))?;
        request.link(GRAPH, &task.path_of(graph))?;
        Ok(request)
    }

    fn restore_names(&self) -> Result<()> {
        let Self { task, cc1, alias, .. } = self;
        let rewrite = |flag: &str, change: &dyn Fn(Vec<u8>) -> Result<Vec<u8>>| match cc1.file(flag) {
            Some(file) => anyhow::Ok(fs::write(task.path_of(file), change(task.workspace.read(file)?)?)?),
            None => Ok(()),
        };
        rewrite("-dependency-file", &|text| {
            let mut depfile = Depfile::parse(&text)?;
            depfile.files = depfile.files.into_iter().filter_map(|file| self.real_file(file)).collect();
            Ok(depfile.write(false))
        })?;
        if alias.is_real() {
            Ok(())
        } else if cc1.is_device() {
            // The bitcode gets the real name on its way to the optimiser.
            rewrite(INTEGRATION_OUTPUTS[0], &|text| Ok(alias.restore_in_text(&text)))
        } else {
            rewrite("-o", &|code| alias.restore_in_object(code))
        }
    }

    /// What a name in the compile's lists of files stands for.
    fn real_file(&self, file: PathBuf) -> Option<PathBuf> {
        match file.file_name() == self.alias.path.file_name() && !self.alias.is_real() {
            true => Some(file.with_file_name(self.alias.real.file_name()?)),
            false => Some(file).filter(|file| !includes::is_generated(file)),
        }
    }
}

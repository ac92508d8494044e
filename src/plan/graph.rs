//! A build as plain data: jobs, and the files that pass between them.
//!
//! Every job and file belongs to one [`Side`]. [`Graph::add`] is the only way in, and it refuses a
//! job that would carry one target's data to another.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::target::Target;
use super::vendor::{Repair, Vendor};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Side {
    /// What the architectures of one vendor share.
    Vendor(Vendor),
    Device(Target),
    Host,
}

impl Side {
    pub fn file(&self, name: impl Into<String>) -> File {
        File { side: self.clone(), name: name.into() }
    }

    fn may_read(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Device(target), Self::Vendor(vendor)) => target.vendor() == Some(*vendor),
            (Self::Host, Self::Device(_)) => true,
            _ => self == other,
        }
    }

    /// The name of this side's own folder.
    pub fn folder(&self) -> String {
        self.to_string().replace('/', "_")
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Vendor(vendor) => f.write_str(vendor.traits().name),
            Self::Device(target) => target.fmt(f),
            Self::Host => f.write_str("host"),
        }
    }
}

/// An intermediate file, in its side's folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct File {
    pub side: Side,
    pub name: String,
}

impl File {
    pub fn path_in(&self, work: &Path) -> PathBuf {
        work.join(self.side.folder()).join(&self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(OsString),
    Input(File),
    Output(File),
    /// The folder that holds every side's folder.
    WorkFolder,
}

/// One word of a command. Paths are filled in when the job runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arg(pub Vec<Piece>);

impl Arg {
    pub fn text(text: impl AsRef<OsStr>) -> Self {
        Self(vec![Piece::Text(text.as_ref().to_owned())])
    }

    pub fn input(file: &File) -> Self {
        Self(vec![Piece::Input(file.clone())])
    }

    pub fn output(file: &File) -> Self {
        Self(vec![Piece::Output(file.clone())])
    }

    pub fn as_text(&self) -> Option<&OsStr> {
        match &self.0[..] {
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// The file that it names, after any flag that is joined to it.
    pub fn file(&self) -> Option<&File> {
        match self.0.last()? {
            Piece::Input(file) | Piece::Output(file) => Some(file),
            _ => None,
        }
    }

    /// Joins a flag such as `-o=` to the front.
    #[must_use]
    pub fn after(mut self, prefix: impl AsRef<OsStr>) -> Self {
        if !prefix.as_ref().is_empty() {
            self.0.insert(0, Piece::Text(prefix.as_ref().to_owned()));
        }
        self
    }
}

/// The content of a file that is written just before its job starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Seed {
    Bytes(Vec<u8>),
    /// Part of one of the user's files.
    Slice(PathBuf, Range<usize>),
}

impl Default for Seed {
    fn default() -> Self {
        Self::Bytes(Vec::new())
    }
}

/// What a job does. The order is the order in which jobs' messages are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Unbundle,
    Preprocess,
    Precompile,
    /// The part of a device compile that a vendor's architectures may share.
    SharedFrontEnd,
    DeviceCompile,
    MergeHeaders,
    HostCompile,
    CheckIr,
    Normalise,
    Bundle,
    Archive,
    TrialLink,
    PostLink,
    BackEnd,
    Wrap,
    HostLink,
}

impl Phase {
    /// A typical duration in milliseconds, to find the longest chain.
    pub fn cost(self) -> u64 {
        match self {
            // No job reads a file of this one, so its cost includes the host compile that may wait for it.
            Self::Precompile => 4000,
            Self::SharedFrontEnd | Self::DeviceCompile | Self::HostCompile => 3000,
            Self::PostLink => 1000,
            Self::Preprocess | Self::TrialLink | Self::HostLink => 150,
            Self::BackEnd => 80,
            Self::Unbundle
            | Self::MergeHeaders
            | Self::CheckIr
            | Self::Normalise
            | Self::Bundle
            | Self::Archive
            | Self::Wrap => 25,
        }
    }

    pub fn is_compile(self) -> bool {
        matches!(self, Self::SharedFrontEnd | Self::DeviceCompile | Self::HostCompile)
    }

    pub fn is_front_end(self) -> bool {
        self.is_compile() || self == Self::Precompile
    }

    pub fn is_link(self) -> bool {
        self > Self::Bundle
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Unbundle => "unbundling",
            Self::Preprocess => "preprocessing",
            Self::Precompile => "precompiling",
            Self::SharedFrontEnd => "front end",
            Self::DeviceCompile => "device compile",
            Self::MergeHeaders => "merging of integration headers",
            Self::HostCompile => "host compile",
            Self::CheckIr => "IR check",
            Self::Normalise => "normalising",
            Self::Bundle => "bundling",
            Self::Archive => "archive copy",
            Self::TrialLink => "trial link",
            Self::PostLink => "post-link",
            Self::BackEnd => "back end",
            Self::Wrap => "wrapper",
            Self::HostLink => "host link",
        })
    }
}

/// The source that a compile job works on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceId {
    /// Among the command's sources.
    pub position: usize,
    /// As the user wrote it.
    pub path: PathBuf,
}

/// One process, as planned. The task that does it may take further steps, or fewer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub side: Side,
    pub phase: Phase,
    pub source: Option<SourceId>,
    pub program: PathBuf,
    pub args: Vec<Arg>,
    pub seeds: Vec<(File, Seed)>,
    pub stdin: Option<File>,
    /// Files that it reads although no argument names them.
    pub also_reads: Vec<File>,
    /// Files that it writes although no argument names them.
    pub also_writes: Vec<File>,
    /// For a vendor's front end, the flags that name each further architecture that waits for it.
    pub other_architectures: Vec<Vec<OsString>>,
    /// Runs in its side's folder, on bare file names. Some tools put the paths that they are given
    /// into their output, or split them at commas.
    pub in_own_folder: bool,
    /// One of the user's files that it writes directly, and that must go if it fails.
    pub product: Option<PathBuf>,
    /// A correction to its outputs, without which they are not finished.
    pub repair: Option<Repair>,
}

impl Job {
    pub fn new(side: Side, phase: Phase, program: impl Into<PathBuf>, args: Vec<Arg>) -> Self {
        Self {
            side,
            phase,
            source: None,
            program: program.into(),
            args,
            seeds: Vec::new(),
            stdin: None,
            also_reads: Vec::new(),
            also_writes: Vec::new(),
            other_architectures: Vec::new(),
            in_own_folder: false,
            product: None,
            repair: None,
        }
    }

    pub fn tool(&self) -> std::ffi::os_str::Display<'_> {
        self.program.file_name().unwrap_or_default().display()
    }

    /// What to call it among the other jobs of its phase.
    pub fn title(&self) -> String {
        match &self.source {
            Some(source) => format!("{self} of '{}'", source.path.display()),
            None => format!("{self} ({})", self.tool()),
        }
    }

    pub fn pieces_mut(&mut self) -> impl Iterator<Item = &mut Piece> {
        self.args.iter_mut().flat_map(|arg| &mut arg.0)
    }

    pub fn reads(&self) -> impl Iterator<Item = &File> {
        let named = self.args.iter().flat_map(|arg| &arg.0).filter_map(|piece| match piece {
            Piece::Input(file) => Some(file),
            _ => None,
        });
        named.chain(&self.stdin).chain(&self.also_reads)
    }

    pub fn writes(&self) -> impl Iterator<Item = &File> {
        let named = self.args.iter().flat_map(|arg| &arg.0).filter_map(|piece| match piece {
            Piece::Output(file) => Some(file),
            _ => None,
        });
        named.chain(&self.also_writes)
    }

    pub fn seeded(&self) -> impl Iterator<Item = &File> {
        self.seeds.iter().map(|(file, _)| file)
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.reads().chain(self.writes()).chain(self.seeded())
    }

    /// The arguments, with the intermediate files under `work`.
    pub fn resolve(&self, work: &Path) -> Vec<OsString> {
        let resolve = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Input(file) | Piece::Output(file) if self.in_own_folder => match file.side == self.side {
                true => (&file.name).into(),
                false => file.path_in(Path::new("..")).into(),
            },
            Piece::Input(file) | Piece::Output(file) => file.path_in(work).into(),
            Piece::WorkFolder => work.into(),
        };
        self.args.iter().map(|arg| arg.0.iter().map(resolve).collect()).collect()
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.side {
            Side::Host => self.phase.fmt(f),
            side => write!(f, "{} for {side}", self.phase),
        }
    }
}

/// A job's position in its graph. A job needs only jobs before it.
pub type JobId = usize;

/// Jobs, with the edges that follow from their files. It may grow while it runs.
#[derive(Debug, Default)]
pub struct Graph {
    jobs: Vec<Job>,
    needs: Vec<Vec<JobId>>,
    /// For each job, whether it reads a device's data, however indirectly.
    sees_device: Vec<bool>,
    writers: HashMap<File, JobId>,
}

impl Graph {
    pub fn add(&mut self, mut job: Job) -> Result<JobId> {
        // A job that shares a seed with an earlier one waits for that one instead.
        job.seeds.retain(|seed| {
            self.writers.get(&seed.0).is_none_or(|&earlier| !self.jobs[earlier].seeds.contains(seed))
        });
        let mut needs = Vec::new();
        for file in job.reads() {
            match self.writers.get(file) {
                Some(&writer) => needs.push(writer),
                None => ensure!(job.seeded().any(|own| own == file), "no job writes {file:?}"),
            }
        }
        let sees_device = job.side != Side::Host
            || job.reads().any(|file| file.side != Side::Host)
            || needs.iter().any(|&need| self.sees_device[need]);
        for file in job.reads() {
            ensure!(job.side.may_read(&file.side), "the {job} reads {file:?}");
        }
        for file in job.writes().chain(job.seeded()) {
            ensure!(file.side == job.side || !sees_device, "the {job} writes {file:?}");
            ensure!(!self.writers.contains_key(file), "two jobs write {file:?}");
        }

        let id = self.jobs.len();
        self.writers.extend(job.writes().chain(job.seeded()).map(|file| (file.clone(), id)));
        needs.sort_unstable();
        needs.dedup();
        self.needs.push(needs);
        self.sees_device.push(sees_device);
        self.jobs.push(job);
        Ok(id)
    }

    /// Records a file of its own side that a job turned out to write.
    pub fn add_output(&mut self, job: JobId, name: String) -> File {
        let file = self.jobs[job].side.file(name);
        self.writers.insert(file.clone(), job);
        self.jobs[job].also_writes.push(file.clone());
        file
    }

    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    pub fn writer(&self, file: &File) -> Option<JobId> {
        self.writers.get(file).copied()
    }

    pub fn needs(&self, job: JobId) -> &[JobId] {
        &self.needs[job]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(side: &Side, reads: &[&File], writes: &File) -> Job {
        let args = reads.iter().map(|file| Arg::input(file)).chain([Arg::output(writes)]);
        Job::new(side.clone(), Phase::BackEnd, "tool", args.collect())
    }

    #[test]
    fn no_data_passes_between_two_targets() {
        let spir = Side::Device(Target::spir64());
        let cuda = Side::Device(Target::new("nvptx64-nvidia-cuda", Some("sm_80")));
        let (code, relay) = (spir.file("code"), Side::Host.file("relay"));
        let mut graph = Graph::default();
        graph.add(job(&spir, &[], &code)).unwrap();
        let reader = graph.add(job(&Side::Host, &[&code], &relay)).unwrap();
        assert_eq!(graph.needs(reader), [0]);

        let out = cuda.file("out");
        assert!(graph.add(job(&cuda, &[&code], &out)).is_err(), "reading across");
        assert!(graph.add(job(&spir, &[], &out)).is_err(), "writing across");
        assert!(graph.add(job(&cuda, &[&relay], &out)).is_err(), "through a host file");
        assert!(graph.add(job(&Side::Host, &[&relay], &out)).is_err(), "through a host job");
        assert_eq!(graph.jobs().len(), 2);
    }

    #[test]
    fn only_its_own_targets_read_a_vendors_files() {
        let vendor = Side::Vendor(Vendor::Nvidia);
        let [cuda, hip] =
            ["nvidia_gpu_sm_80", "amd_gpu_gfx90a"].map(|name| Side::Device(Target::from_name(name).unwrap()));
        let (shared, own) = (vendor.file("shared"), cuda.file("own"));
        let mut graph = Graph::default();
        graph.add(job(&vendor, &[], &shared)).unwrap();
        graph.add(job(&cuda, &[&shared], &own)).unwrap();

        for other in [hip, Side::Vendor(Vendor::Amd), Side::Host] {
            assert!(graph.add(job(&other, &[&shared], &other.file("out"))).is_err(), "{other}");
        }
        assert!(graph.add(job(&vendor, &[&own], &vendor.file("out"))).is_err(), "reading a target's file");
        assert!(graph.add(job(&cuda, &[], &vendor.file("out"))).is_err(), "writing from a target");
    }

    #[test]
    fn a_file_has_exactly_one_writer() {
        let (made, missing) = (Side::Host.file("made"), Side::Host.file("missing"));
        let mut graph = Graph::default();
        assert!(graph.add(job(&Side::Host, &[&missing], &made)).is_err());
        graph.add(job(&Side::Host, &[], &made)).unwrap();
        assert!(graph.add(job(&Side::Host, &[], &made)).is_err());
    }
}

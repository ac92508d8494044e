//! The jobs for each source: stock's own, with every intermediate file moved into its side's folder.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::plan::cc1::{Cc1, INTEGRATION_NAMES, INTEGRATION_OUTPUTS, Role};
use crate::plan::graph::{Arg, File, Job, Phase, Piece, Seed, Side, SourceId};
use crate::plan::stock::{Command, Kind};
use crate::plan::target::Target;
use crate::support::words;

#[derive(Clone, Debug, Default)]
pub struct Source {
    pub path: PathBuf,
    /// The start of its files' names.
    pub stem: String,
    /// In an order in which they could run.
    pub jobs: Vec<Job>,
    pub device_code: Vec<(Target, File)>,
    /// Each target's integration header. The host compile includes them merged.
    pub headers: Vec<(Target, File)>,
    /// Our file for each name of stock's.
    pub files: HashMap<OsString, File>,
    /// The file to deliver, and the user's name for it.
    pub product: Option<(File, PathBuf)>,
    pub dependencies: Dependencies,
}

/// Each compile writes a depfile of its own, and the driver merges them.
#[derive(Clone, Debug, Default)]
pub struct Dependencies {
    pub parts: Vec<File>,
    pub targets: OsString,
    pub destination: Option<PathBuf>,
    pub empty_rules: bool,
}

/// `temporary` holds stock's temporary files.
pub fn plan(commands: &[Command], temporary: &Path) -> Result<Vec<Source>> {
    let mut sources: Vec<Source> = Vec::new();
    for command in commands {
        let kind = command.source_kind()?;
        // A job works on the source whose files it names. Device compiles share a header's name.
        let names_file_of =
            |source: &Source| command.args.iter().any(|arg| source.files.contains_key(split_flag(arg).1));
        let position = sources.iter().position(names_file_of).unwrap_or_else(|| {
            let input =
                command.joined_value("-input=").filter(|_| kind == Kind::Unbundle || kind == Kind::Bundle);
            let path = Path::new(input.or(command.args.last().map(|last| &**last)).unwrap_or_default());
            sources.push(Source { path: path.into(), stem: stem(path, &sources), ..Source::default() });
            sources.len() - 1
        });
        sources[position].add(command, kind, position, temporary);
    }
    Ok(sources)
}

fn stem(path: &Path, earlier: &[Source]) -> String {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let plain = name.chars().map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' });
    let stem: String = plain.take(48).collect();
    if earlier.iter().any(|source| source.stem == stem) { format!("{stem}+{}", earlier.len()) } else { stem }
}

const OUTPUT_FLAGS: [&str; 4] = [INTEGRATION_OUTPUTS[0], INTEGRATION_OUTPUTS[1], "-output=", "--output="];
const INPUT_FLAGS: [&str; 2] = ["-input=", "--append="];

/// A word as the flag that is joined to a file's name, if there is one, and the rest.
fn split_flag(arg: &OsStr) -> (&'static str, &OsStr) {
    let mut flags = OUTPUT_FLAGS.into_iter().chain(INPUT_FLAGS);
    flags.find_map(|flag| Some((flag, words::after(arg, flag)?))).unwrap_or(("", arg))
}

/// The real paths are random, would show in debug information, and may not be fit for `#include`.
fn show_headers_by_fixed_names(job: &mut Job, stem: &str) {
    let Some(mut cc1) = Cc1::of(job) else { return };
    for (flag, name) in
        ["-include-internal-header", "-include-internal-footer"].into_iter().zip(INTEGRATION_NAMES)
    {
        let Some(real) = cc1.file(flag).cloned() else { continue };
        for naming in cc1.flags.iter_mut().filter(|other| other.value == Some(Arg::input(&real))) {
            naming.value = Some(Arg::text(name));
        }
        cc1 = cc1.remapping(name, &real);
        if cc1.has("-fcoverage-mapping") {
            // Coverage leaves out what a system header includes. `llvm-cov` would look for the file.
            let (outer, file) =
                (format!("{name}.system"), job.side.file(format!("{stem}{}", flag.replace('-', "."))));
            cc1 = cc1.setting(flag, &Arg::text(&outer)).remapping(outer, &file);
            job.seeds.push((
                file,
                Seed::Bytes(format!("#pragma clang system_header\n#include \"{name}\"\n").into()),
            ));
        }
    }
    job.args = cc1.args();
}

/// The preprocessed source and the host's assembly, which only `-save-temps` wants. They are made
/// beside the real compile, so that the flag cannot change the object.
pub fn temporaries(job: &Job) -> Vec<Job> {
    if job.phase == Phase::SharedFrontEnd {
        return Vec::new();
    }
    let Some(cc1) = Cc1::of(job) else { return Vec::new() };
    let wanted: &[_] = match cc1.action() {
        "-emit-obj" => &[("-E", "ii"), ("-S", "s")],
        "-emit-llvm-bc" => &[("-E", "ii")],
        _ => &[],
    };
    let variant = |&(action, extension): &(&str, &str)| {
        let name = Path::new(&cc1.file("-o")?.name).with_extension(extension);
        let quiet = cc1.keeping(|flag| flag.role != Role::Depfile).with([Arg::text("-w")]);
        let args = quiet.doing(action, &job.side.file(name.to_str()?)).args();
        Some(Job { args, seeds: Vec::new(), also_reads: Vec::new(), ..job.clone() })
    };
    wanted.iter().filter_map(variant).collect()
}

impl Source {
    fn add(&mut self, command: &Command, kind: Kind, position: usize, temporary: &Path) {
        if command.has("-type=d") {
            // Make cannot read a bundle of depfiles.
            self.dependencies.destination = command.joined_value("-output=").map(PathBuf::from);
            return;
        }
        let (side, phase) = match &kind {
            Kind::DeviceCompile(target) => (Side::Device(target.clone()), Phase::DeviceCompile),
            Kind::HostCompile | Kind::HostTool => (Side::Host, Phase::HostCompile),
            Kind::Bundle => (Side::Host, Phase::Bundle),
            Kind::Unbundle => (Side::Host, Phase::Unbundle),
        };
        let mut job = Job::new(side, phase, &command.program, self.with_inputs(command));
        job.source = Some(SourceId { position, path: self.path.clone() });
        job.args = match Cc1::parse(&job.args) {
            Some(cc1) => self.with_compiles_outputs(cc1, &job, temporary).args(),
            None => self.with_tools_outputs(command, &job, temporary),
        };
        if kind == Kind::HostCompile {
            show_headers_by_fixed_names(&mut job, &self.stem);
        }
        if kind == Kind::HostTool && command.has("-include") {
            let pieces =
                [Piece::Text("-fdebug-prefix-map=".into()), Piece::WorkFolder, Piece::Text("=.".into())];
            job.args.push(Arg(pieces.into()));
            if self.dependencies.destination.is_some() {
                job.args.extend([Arg::text("-MD"), Arg::text("-MF"), Arg::output(&self.depfile(&job.side))]);
            }
        }
        self.jobs.push(job);
    }

    /// Any tool's arguments, with our files in the place of those that stock's earlier jobs write.
    fn with_inputs(&self, command: &Command) -> Vec<Arg> {
        let words = command.args.iter().filter(|word| !words::starts(word, "-base-temp-dir="));
        let arg = |word: &OsString| match split_flag(word) {
            (flag, name) if !OUTPUT_FLAGS.contains(&flag) && self.files.contains_key(name) => {
                Arg::input(&self.files[name]).after(flag)
            }
            _ => Arg::text(word),
        };
        words.map(arg).collect()
    }

    fn with_compiles_outputs(&mut self, mut cc1: Cc1, job: &Job, temporary: &Path) -> Cc1 {
        if self.dependencies.targets.is_empty() {
            self.dependencies.targets = Vec::from_iter(cc1.values("-MT")).join(" ".as_ref());
        }
        if let Some(depfile) = cc1.value("-dependency-file") {
            if !Path::new(depfile).starts_with(temporary) {
                self.dependencies.destination = Some(depfile.into());
            }
            self.dependencies.empty_rules = cc1.has("-MP");
            cc1 = cc1.setting("-dependency-file", &Arg::output(&self.depfile(&job.side)));
        }
        if cc1.has("-E") || cc1.has("-Eonly") {
            // A preprocessor writes no header, but the name still tells whose job this is.
            let names = INTEGRATION_OUTPUTS.into_iter().filter_map(|flag| cc1.value(flag));
            self.files.extend(names.map(|name| (name.into(), job.side.file(""))));
            cc1 = cc1.without(&INTEGRATION_OUTPUTS);
        }
        for flag in cc1.flags.iter_mut().filter(|flag| flag.role == Role::Output) {
            let joined = if flag.is_separate() { "" } else { &flag.name };
            let file = self.output(&job.side, joined, flag.text().unwrap_or_default(), job.phase, temporary);
            flag.value = Some(Arg::output(&file));
        }
        // The output's name must not keep a compile from hitting the cache.
        cc1.setting("-MT", &Arg::text("_"))
    }

    /// For the bundler, the assembler and another host compiler.
    fn with_tools_outputs(&mut self, command: &Command, job: &Job, temporary: &Path) -> Vec<Arg> {
        let ids = command.joined_value("-targets=").unwrap_or_default().to_string_lossy();
        let mut unbundled =
            ids.split(',').map(|id| Target::from_bundle_id(id).map_or(Side::Host, Side::Device));
        let mut args: Vec<Arg> = Vec::new();
        for arg in &job.args {
            let (flag, name) = split_flag(arg.as_text().unwrap_or_default());
            if args.last() == Some(&Arg::text("-o")) || OUTPUT_FLAGS.contains(&flag) {
                let side = if job.phase == Phase::Unbundle {
                    unbundled.next().unwrap_or(Side::Host)
                } else {
                    job.side.clone()
                };
                args.push(Arg::output(&self.output(&side, flag, name, job.phase, temporary)).after(flag));
            } else {
                args.push(arg.clone());
            }
        }
        args
    }

    /// A name that none of this source's files has yet.
    fn fresh(&self, side: &Side, ending: &str) -> File {
        let taken = |file: &File| {
            self.jobs.iter().flat_map(Job::writes).chain(self.files.values()).any(|used| used == file)
        };
        let names = (1..).map(|n| match n {
            1 => format!("{}{ending}", self.stem),
            _ => format!("{}.{n}{ending}", self.stem),
        });
        names.map(|name| side.file(name)).find(|file| !taken(file)).expect("there is no last number")
    }

    fn depfile(&mut self, side: &Side) -> File {
        let file = self.fresh(side, ".d");
        self.dependencies.parts.push(file.clone());
        file
    }

    fn output(&mut self, side: &Side, flag: &str, name: &OsStr, phase: Phase, temporary: &Path) -> File {
        let is_product = !Path::new(name).starts_with(temporary);
        let file = match flag {
            "-fsycl-int-header=" => self.fresh(side, ".header.h"),
            "-fsycl-int-footer=" => self.fresh(side, ".footer.h"),
            _ if is_product => self.fresh(side, ".out"),
            _ => self.fresh(side, &format!(".{}", Path::new(name).extension().unwrap_or_default().display())),
        };
        if is_product && !flag.starts_with("-fsycl-int-") {
            self.product = Some((file.clone(), name.into()));
        } else {
            self.files.insert(name.into(), file.clone());
        }
        match side {
            Side::Device(target) if flag == "-fsycl-int-header=" => {
                self.headers.push((target.clone(), file.clone()))
            }
            Side::Device(target) if flag.is_empty() || phase == Phase::Unbundle => {
                self.device_code.retain(|(earlier, _)| earlier != target);
                self.device_code.push((target.clone(), file.clone()));
            }
            _ => {}
        }
        file
    }

    /// Gives the host a header with every target's kernels, in the place of one target's.
    pub fn merge_headers(&mut self, ourselves: &Path) {
        let is_read = |file: &File| self.jobs.iter().position(|job| job.reads().any(|read| read == file));
        let used = self.headers.iter().find_map(|(_, file)| Some((file.clone(), is_read(file)?)));
        if self.headers.len() < 2 {
            return;
        }
        let Some((base, position)) = used else { return };
        let merged = Side::Host.file(&base.name);
        for piece in self.jobs.iter_mut().flat_map(Job::pieces_mut) {
            if *piece == Piece::Input(base.clone()) {
                *piece = Piece::Input(merged.clone());
            }
        }
        let others = self.headers.iter().map(|(_, file)| file).filter(|file| **file != base);
        let args = [Arg::text("merge-headers"), Arg::output(&merged), Arg::input(&base)];
        let args = args.into_iter().chain(others.map(Arg::input)).collect();
        let source = self.jobs[position].source.clone();
        // Stock lists the host compile before some targets' compiles.
        let hosts = Vec::from_iter(self.jobs.extract_if(position.., |job| job.side == Side::Host));
        self.jobs.push(Job { source, ..Job::new(Side::Host, Phase::MergeHeaders, ourselves, args) });
        self.jobs.extend(hosts);
    }

    /// Standard input can be read only once, so each compile gets a copy.
    pub fn feed(&mut self, text: &[u8]) {
        for (position, job) in self.jobs.iter_mut().enumerate() {
            if job.args.last() == Some(&Arg::text("-")) {
                let copy = job.side.file(format!("{}.{position}.stdin", self.stem));
                job.seeds.push((copy.clone(), Seed::Bytes(text.to_vec())));
                job.stdin = Some(copy);
            }
        }
    }
}

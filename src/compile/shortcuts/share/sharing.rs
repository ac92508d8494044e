//! Gets a vendor's run of the front end, and makes one target's code from it.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Output};
use std::slice;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::architecture::Architecture;
use super::fingerprint::{Fingerprint, Fingerprinter};
use super::inquiry::Inquiry;
use super::probe::{self, UNREADABLE};
use super::text::Clues;
use crate::compile::bitcode::{self, Checked, Findings};
use crate::compile::includes::Manifest;
use crate::compile::job_cache::{Lookup, Outcome};
use crate::compile::shortcuts::front_end::{Compile, Compiled, device_bitcode};
use crate::context::Build;
use crate::exec::{Done, Task};
use crate::formats::bitcode_tables::Tables;
use crate::ir::passes::SOURCE_PATH;
use crate::plan::cc1::{Cc1, Role};
use crate::plan::graph::{Arg, File, Job, Phase};
use crate::plan::jobs::share;
use crate::plan::shortcuts::{Shortcut, Shortcuts};
use crate::plan::vendor::Vendor;

/// A 64-bit atomic needs an aspect, but linking would merge its type with the 32-bit one. No constant has
/// that type, so it can be given another member to keep it apart.
const WIDE_ATOMIC: &str = "class.sycl::_V1::detail::atomic_ref_impl";

type Hook<'a> = &'a mut dyn FnMut() -> Result<()>;

/// What the cache keeps beside a front end's files.
#[derive(Serialize, Deserialize)]
struct Origin {
    architecture: Architecture,
    clues: Clues,
    /// These two are worked out here only if other architectures are waiting to compare themselves with it.
    inquiry: Option<Inquiry>,
    fingerprint: Option<Fingerprint>,
    findings: Findings,
    shortcuts: Shortcuts,
}

/// A front end's run that ended in code or in ordinary errors.
#[derive(Serialize, Deserialize)]
struct Run {
    origin: Origin,
    status: i32,
    stderr: Vec<u8>,
    manifest: Result<Manifest, String>,
}

struct Sharing<'a> {
    build: &'a Build<'a>,
    task: &'a Task<'a>,
    vendor: Vendor,
    own: Architecture,
    fingerprinter: Fingerprinter<'a>,
}

/// The vendor's job. It says nothing and does not fail, since each target speaks for itself.
pub fn run_for_vendor(build: &Build, task: &Task, front_end: &Cc1) -> Result<Done> {
    let (run, how) = Sharing::new(build, task, front_end)?.obtain(front_end, "")?;
    let note = task.job.also_writes.first().context("a vendor's job has a note")?;
    fs::write(task.path_of(note), postcard::to_stdvec(&run)?)?;
    Ok(Done::quietly(how))
}

/// A target's compile from a shared front end. `None` if it must do everything in one run of its own.
/// `before_optimiser` is called once the front end's files are known to be this target's, and are in place.
pub fn compile(build: &Build, task: &Task, cc1: &Cc1, before_optimiser: Hook) -> Result<Option<Compiled>> {
    let Some((note, files)) = share::inputs(&task.job) else { return Ok(None) };
    let Some(mut run) = postcard::from_bytes::<Option<Run>>(&task.workspace.read(note)?)? else {
        return Ok(None);
    };
    let (sharing, mut files) = (Sharing::new(build, task, cc1)?, files.to_vec());
    if let Some(reason) = sharing.difference(&run.origin) {
        let other = run.origin.architecture.name();
        build.explain(&task.job, &format!("cannot share the front end of {other}"), reason);
        // The architectures that are like this one wait for the first of them, and find its result in the cache.
        let group = sharing.fingerprinter.of(&sharing.own, &run.origin.clues).unwrap_or_default();
        let group = blake3::hash(&postcard::to_stdvec(&group)?);
        let own = share::front_end(cc1).writing(|_| Arg::output(&task.scratch_file("out")));
        let (Some(own_run), _) = sharing.obtain(&own, &group.to_hex()[..16])? else { return Ok(None) };
        (run, files) = (own_run, own.outputs().cloned().collect());
    }
    let other = (run.origin.architecture != sharing.own).then(|| run.origin.architecture.name());
    let compiled = sharing.finish(cc1, run, &files, before_optimiser);
    task.workspace.check()?;
    match (&compiled, other) {
        (Err(reason), _) => build.explain(&task.job, "runs the front end again", reason),
        (Ok(_), Some(other)) => build.explain(
            &task.job,
            &format!("shares the front end of {other}"),
            "the source cannot tell them apart",
        ),
        (Ok(_), None) => {}
    }
    Ok(compiled.ok())
}

impl<'a> Sharing<'a> {
    fn new(build: &'a Build, task: &'a Task, cc1: &'a Cc1) -> Result<Self> {
        let vendor = share::vendor_of(&task.job).context("the job has no vendor")?;
        let fingerprinter = Fingerprinter::new(build, task, cc1, vendor);
        Ok(Self { build, task, vendor, own: Architecture(cc1.architecture()), fingerprinter })
    }

    /// Why that run's result is not this architecture's.
    fn difference(&self, origin: &Origin) -> Option<String> {
        if origin.architecture == self.own {
            return None;
        }
        self.compare_with(origin).unwrap_or_else(|error| Some(error.to_string()))
    }

    fn compare_with(&self, origin: &Origin) -> Result<Option<String>> {
        let (fingerprinter, Origin { architecture, clues, .. }) = (&self.fingerprinter, origin);
        if clues.is_specific.is_some() {
            return Ok(clues.is_specific.clone());
        }
        let macros = fingerprinter.differing_macros(architecture, slice::from_ref(&self.own))?;
        let inquiry = match origin.inquiry.clone().filter(|inquiry| macros.is_subset(&inquiry.macros)) {
            Some(inquiry) => inquiry,
            None => fingerprinter.inquire(architecture, clues, macros)?,
        };
        let (theirs, own) = if inquiry.is_indifferent {
            let of = |architecture| fingerprinter.without_text(architecture, inquiry.fixes_sub_group_size);
            (of(architecture)?, of(&self.own)?)
        } else {
            let theirs = match &origin.fingerprint {
                Some(known) => known.clone(),
                None => fingerprinter.of(architecture, clues)?,
            };
            (theirs, fingerprinter.of(&self.own, clues)?)
        };
        Ok(own.difference(&theirs))
    }

    /// Asks once what each waiting architecture would otherwise ask about this run.
    fn ask_ahead(&self, clues: &Clues) -> Result<(Inquiry, Option<Fingerprint>)> {
        let others = Vec::from_iter(self.task.job.other_architectures.iter().cloned().map(Architecture));
        ensure!(!others.is_empty() && clues.is_specific.is_none(), "nothing will be asked");
        let macros = self.fingerprinter.differing_macros(&self.own, &others)?;
        let inquiry = self.fingerprinter.inquire(&self.own, clues, macros)?;
        let fingerprint =
            if inquiry.is_indifferent { None } else { Some(self.fingerprinter.of(&self.own, clues)?) };
        Ok((inquiry, fingerprint))
    }

    /// Writes the command's files, from the cache if that has a run that fits. Gives no run after a crash.
    fn obtain(&self, front_end: &Cc1, group: &str) -> Result<(Option<Run>, &'static str)> {
        let Self { build, task, .. } = *self;
        let job = Job {
            phase: Phase::SharedFrontEnd,
            args: front_end.args(),
            also_writes: Vec::new(),
            ..task.job.clone()
        };
        let is_own = |origin: &Option<Origin>| origin.as_ref().is_some_and(|it| it.architecture == self.own);
        let is_alike =
            |origin: &Option<Origin>| origin.as_ref().is_some_and(|it| self.difference(it).is_none());
        let mut lookup = Lookup { job: &job, tests: &[&is_own, &is_alike], queue: Some(group) };
        if build.settings.verifies && group.is_empty() {
            lookup.tests = &[];
        }
        let Outcome { done: Done { output, how }, manifest, note } =
            lookup.or_make(build, task, |_| self.run(front_end))?;
        Ok((
            note.map(|origin| Run {
                origin,
                status: output.status.into_raw(),
                stderr: output.stderr,
                manifest,
            }),
            how,
        ))
    }

    fn run(&self, front_end: &Cc1) -> Result<Outcome<Option<Origin>>> {
        let Self { build, task, .. } = *self;
        let Compiled { done, manifest, findings, shortcuts, .. } =
            Compile::new(build, task, front_end, true).run()?;
        let file = device_bitcode(front_end).context("the front end writes no bitcode")?;
        let read = match (done.output.status.code(), findings) {
            (Some(0), Some(findings)) => Some((findings, task.workspace.read(file)?)),
            (Some(0), None) => match bitcode::check(build, task, file, None)? {
                Checked::Read(findings) => Some((findings, task.workspace.read(file)?)),
                Checked::Unreadable(_) => None,
            },
            (Some(1), _) if !done.output.stderr.contains_str("Stack dump") => Some(Default::default()),
            _ => None,
        };
        let Some((findings, code)) = read else {
            return Ok(Outcome { done, manifest: Err("its code cannot be read".into()), note: None });
        };
        let clues = Clues::in_code(build, self.vendor, &code);
        let (inquiry, fingerprint) = match self.ask_ahead(&clues) {
            Ok((inquiry, fingerprint)) => (Some(inquiry), fingerprint),
            Err(_) => (None, None),
        };
        let origin =
            Origin { architecture: self.own.clone(), clues, inquiry, fingerprint, findings, shortcuts };
        Ok(Outcome { done, manifest, note: Some(origin) })
    }

    /// Makes the compile's outputs from the front end's `files`. Fails with the reason why that cannot be done.
    fn finish(&self, cc1: &Cc1, run: Run, files: &[File], before_optimiser: Hook) -> Result<Compiled> {
        let Run { origin, status, stderr, manifest } = run;
        let output = Output { status: ExitStatus::from_raw(status), stdout: Vec::new(), stderr };
        let mut command = cc1.clone();
        // This architecture's preprocessor may write another text.
        let is_own = origin.architecture == self.own;
        let manifest =
            manifest.map(|manifest| if is_own { manifest } else { manifest.without_preprocessed() });
        if output.status.success() {
            for (from, to) in files.iter().zip(cc1.outputs()) {
                fs::copy(self.task.path_of(from), self.task.path_of(to))?;
            }
            command = self.optimiser(cc1, &origin)?;
            before_optimiser()?;
            let output = Compile::new(self.build, self.task, &command, false).run_plainly()?;
            // Only the process that read the source can say where in it the cause is.
            ensure!(
                output.status.success() && output.stderr.is_empty(),
                "its optimiser has something to say"
            );
        }
        Ok(Compiled {
            done: Done { output, how: "from its vendor's front end" },
            command,
            shortcuts: origin.shortcuts.with(Shortcut::SharedFrontEnd),
            manifest,
            findings: Some(origin.findings),
        })
    }

    /// The command that replaces the front end's bitcode by the compile's. Clang runs its SYCL passes only
    /// on C++, so it links the bitcode into an empty source.
    fn optimiser(&self, cc1: &Cc1, origin: &Origin) -> Result<Cc1> {
        let task = self.task;
        let bitcode = device_bitcode(cc1).context("it writes no bitcode")?;
        let level = cc1.flags.iter().rfind(|flag| flag.name.starts_with("-O"));
        ensure!(
            !origin.findings.has_unused_definition || level.is_some_and(|flag| flag.name != "-O0"),
            "it keeps a function that nothing calls"
        );
        let code = task.write_scratch("bc", self.relabel(cc1, task.workspace.read(bitcode)?, origin)?)?;
        Ok(cc1
            .keeping(|flag| !matches!(flag.role, Role::Forced | Role::Depfile | Role::Macro))
            .without(&["-fsycl-int-*", "-debug-info-kind=", "-v"])
            .remapping(cc1.source_path(), &task.write_scratch("cpp", "")?)
            .with([Arg::text("-Qn"), Arg::text("-mlink-bitcode-file"), Arg::input(&code)]))
    }

    fn relabel(&self, cc1: &Cc1, code: Vec<u8>, origin: &Origin) -> Result<Vec<u8>> {
        let mut tables = Tables::read(code).context(UNREADABLE)?;
        if let Some(source) = cc1.source_path().to_str().filter(|_| origin.shortcuts.has(Shortcut::Snapshot))
        {
            // A snapshot knows its source by an alias.
            tables.replace_attribute(SOURCE_PATH, source);
        }
        if origin.architecture != self.own {
            let (theirs, own) =
                (self.fingerprinter.probe(&origin.architecture)?, self.fingerprinter.probe(&self.own)?);
            for ((name, old), new) in probe::ATTRIBUTES.iter().zip(&theirs.attributes).zip(&own.attributes) {
                ensure!(
                    tables.replace_attribute(name, new).iter().all(|had| had == old),
                    "a function has a target of its own"
                );
            }
        }
        // Linking makes one type of all structs of one shape, and aspects go by the type.
        let aspects = |name: &String| origin.findings.aspect_types.get(name);
        tables.mark_structs(|name| {
            name.starts_with(WIDE_ATOMIC) && origin.findings.aspect_types.contains_key(name)
        });
        let is_mixed = |names: &&Vec<String>| names.iter().any(|name| aspects(name) != aspects(&names[0]));
        if let Some(name) = tables
            .structs_by_shape()
            .iter()
            .filter(is_mixed)
            .flatten()
            .filter(|name| aspects(name).is_some())
            .min()
        {
            anyhow::bail!("'{name}' needs an aspect, and another type has its shape");
        }
        tables.write().context(UNREADABLE)
    }
}

//! The host linker's jobs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::plan::graph::{Arg, File, Job, Phase, Seed, Side};
use crate::support::words;

/// Puts the images after everything else, where their size cannot push code and data out of the
/// reach of 32-bit offsets.
const HUGE_CODE_SCRIPT: &str = "\
SECTIONS {
  SYCL_DEVICE_CODE ALIGN(CONSTANT(MAXPAGESIZE)) + (. & (CONSTANT(MAXPAGESIZE) - 1)) : {
    *(__CLANG_OFFLOAD_BUNDLE__*)
  }
} INSERT AFTER .bss
";

/// A word of the linker's line, now that the build's files are known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    Text(OsString),
    Made(File),
    /// A file to write first: the host's part of a bundle.
    Extracted(File, Seed),
    /// A copy of an archive, in which the trial link can tell same-named members apart.
    ForTrial(File, OsString),
    Wrappers,
    HugeCodeScript,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub linker: PathBuf,
    pub words: Vec<Word>,
}

impl Line {
    fn job(&self, phase: Phase, wrappers: &[File]) -> Job {
        let mut job = Job::new(Side::Host, phase, &self.linker, Vec::new());
        let mut seeded = |file: File, seed: Seed| {
            let arg = Arg::input(&file);
            job.seeds.push((file, seed));
            vec![arg]
        };
        let args = self.words.iter().flat_map(|word| match word {
            Word::Made(file) => vec![Arg::input(file)],
            Word::ForTrial(file, _) if phase == Phase::TrialLink => vec![Arg::input(file)],
            Word::Text(text) | Word::ForTrial(_, text) => vec![Arg::text(text)],
            Word::Extracted(file, seed) => seeded(file.clone(), seed.clone()),
            Word::Wrappers => wrappers.iter().map(Arg::input).collect(),
            Word::HugeCodeScript => seeded(Side::Host.file("huge~.ld"), Seed::Bytes(HUGE_CODE_SCRIPT.into())),
        });
        job.args = args.collect();
        job
    }

    /// A link whose only use is to print what the linker takes. It overlooks the mistakes that
    /// the device link or the real link will explain better.
    pub fn trial(&self, traced_symbols: &[OsString]) -> Job {
        let mut job = self.job(Phase::TrialLink, &[]);
        job.args.extend(TRIAL_FLAGS.map(Arg::text));
        job.args.extend([
            Arg::text("-o"),
            Arg::output(&Side::Host.file(format!(
                "trial~{}.out",
                &blake3::hash(traced_symbols.join(" ".as_ref()).as_encoded_bytes()).to_hex()[..8]
            ))),
        ]);
        job.args.extend(traced_symbols.iter().map(|symbol| Arg::text(symbol).after("--trace-symbol=")));
        job
    }

    /// The SYCL runtime's `libimf` uses `libm` without saying so, and crashes if one `dlopen` brings in both
    /// and relocates `libm` later. The loader starts with the last library that is named, and with what that
    /// needs. So `libmvec`, which needs `libm`, is named after `runtime`: `libimf` and its user.
    pub fn load_libm_before(&mut self, runtime: [PathBuf; 2]) {
        let has = |start| {
            self.words.iter().any(|word| matches!(word, Word::Text(text) if words::starts(text, start)))
        };
        if !has("-lsycl") {
            return;
        }
        if !has("-Bstatic") && !has("-static") {
            // `libm.so` is a script, which would name `libmvec` too early.
            let scripts = self.words.iter_mut().filter(|word| **word == Word::Text("-lm".into()));
            scripts.for_each(|word| *word = Word::Text("-l:libm.so.6".into()));
        }
        let start = ["--push-state", "--no-as-needed", "-Bdynamic", "-l:libm.so.6"].map(OsString::from);
        let end = ["-l:libmvec.so.1", "--pop-state"].map(OsString::from);
        self.words.extend(start.into_iter().chain(runtime.map(Into::into)).chain(end).map(Word::Text));
    }

    /// The wrappers come before every library, so an object beside them finds the ones that it needs.
    pub fn add_beside_wrappers(&mut self, words: Vec<Word>) {
        let at = self.words.iter().position(|word| *word == Word::Wrappers).unwrap_or(self.words.len());
        self.words.splice(at..at, words);
    }

    /// Makes the run path win over `LD_LIBRARY_PATH`, unless the user's own flag says otherwise.
    pub fn put_run_path_first(&mut self) {
        self.words.insert(0, Word::Text("--disable-new-dtags".into()));
    }

    pub fn link(&self, wrappers: &[File], output: &Path) -> Job {
        Job { product: Some(output.to_owned()), ..self.job(Phase::HostLink, wrappers) }
    }
}

/// GNU ld names archive members only when asked twice.
pub const TRIAL_FLAGS: [&str; 7] = [
    "--trace", "--trace", "--unresolved-symbols=ignore-all", "--warn-unresolved-symbols",
    "--allow-multiple-definition", "--no-fatal-warnings", "--noinhibit-exec",
];

/// A thin archive of these members, with a symbol table that covers bitcode too.
pub fn archive(llvm_ar: &Path, archive: &File, members: Vec<(File, Seed)>) -> Job {
    let names = members.iter().map(|(file, _)| Arg::input(file));
    let args = [Arg::text("qcsDT"), Arg::output(archive)].into_iter().chain(names).collect();
    Job { seeds: members, in_own_folder: true, ..Job::new(Side::Host, Phase::Archive, llvm_ar, args) }
}

/// Joins the targets' wrappers into one module, for `-fsycl-link`.
pub fn join_wrappers(llvm_link: &Path, wrappers: &[File]) -> (Job, File) {
    let joined = Side::Host.file("wrappers~.bc");
    // An empty module stands in where no target has an image.
    let empty = Side::Host.file("empty~.ll");
    let inputs = wrappers.iter().chain(wrappers.is_empty().then_some(&empty));
    let args = inputs.map(Arg::input).chain([Arg::text("-o"), Arg::output(&joined)]).collect();
    let seeds = vec![(empty, Seed::default())];
    (Job { seeds, ..Job::new(Side::Host, Phase::Wrap, llvm_link, args) }, joined)
}

//! Jobs that derive from a front-end pass.

use std::path::Path;

use crate::formats::words;
use crate::graph::{Arg, File, Job, Piece, Seed, Step};
use crate::post_link::protocol::Library;

const DEAD_ARGUMENTS: &str = "-fenable-sycl-dae";

/// What a pass calls the header that follows a precompiled one. No such file exists.
pub const AFTER_PRECOMPILED: &str = "/sycl-precompiled-after.h";

fn file_after<'a>(pass: &'a Job, flag: &str) -> Option<&'a File> {
    pass.args.get(pass.position(flag)? + 1)?.file()
}

/// What the pass writes with `-o`.
pub fn output(pass: &Job) -> Option<&File> {
    file_after(pass, "-o")
}

pub fn depfile(pass: &Job) -> Option<&File> {
    file_after(pass, "-dependency-file")
}

pub fn integration_header(host_pass: &Job) -> Option<&File> {
    host_pass.reads().find(|file| file.name.ends_with(".header.h"))
}

/// The same pass again, quietly, with `mark` in the name of each file that it writes.
fn repeat(pass: &Job, mark: &str) -> Job {
    let mut job = pass.clone();
    job.seeds.clear();
    job.args.insert(1, Arg::text("-w"));
    for piece in job.pieces_mut() {
        if let Piece::Output(file) = piece {
            file.name = file.name.replacen('.', &format!(".{mark}."), 1);
        }
    }
    job
}

/// Asks what this pass's bitcode still needs, if it writes any.
pub fn examining(pass: &Job, ourselves: &Path, libllvm: &Library) -> Option<Job> {
    let code = output(pass).filter(|_| pass.step == Step::DevicePass && pass.has("-emit-llvm-bc"))?;
    Some(Job {
        source: pass.source.clone(),
        ..own_job("examine", code, Step::Examine, ourselves, libllvm, [Arg::input(code)])
    })
}

/// Makes device code reproducible, and gives it another path for its source if there is one.
pub fn normalising(code: &File, path: Option<&Path>, ourselves: &Path, libllvm: &Library) -> (Job, File) {
    let copy = code.side.file(code.name.replacen('.', ".normal.", 1));
    let args = [Arg::input(code), Arg::output(&copy)].into_iter().chain(path.map(Arg::text));
    (own_job("normalise", code, Step::Normalise, ourselves, libllvm, args), copy)
}

fn own_job(
    command: &str,
    on: &File,
    step: Step,
    ourselves: &Path,
    libllvm: &Library,
    args: impl IntoIterator<Item = Arg>,
) -> Job {
    let mut start = vec![Arg::text(command)];
    start.extend(libllvm.assembler.iter().map(|tool| Arg::text(tool).after("--assembler=")));
    start.extend([Arg::text("--"), Arg::text(&libllvm.path), Arg::text(libllvm.major.to_string())]);
    Job::new(on.side.clone(), step, ourselves, start.into_iter().chain(args).collect())
}

pub fn keeping_arguments(pass: &Job) -> Job {
    let mut job = repeat(pass, "all-arguments");
    job.args.retain(|arg| *arg != Arg::text(DEAD_ARGUMENTS));
    job
}

/// The preprocessed source and the host's assembly, which only `-save-temps` wants. They are made
/// beside the real pass, so that the flag cannot change the object.
pub fn temporaries(pass: &Job) -> Vec<Job> {
    let wanted: &[_] = match (pass.position("-emit-obj"), pass.position("-emit-llvm-bc")) {
        (Some(at), _) => &[(at, "-E", "ii"), (at, "-S", "s")],
        (_, Some(at)) => &[(at, "-E", "ii")],
        _ => &[],
    };
    let variant = |&(at, action, extension): &(usize, &str, &str)| {
        let mut changed = pass.clone();
        changed.args[at] = Arg::text(action);
        let mut job = repeat(&changed, extension);
        let (mut file, at) = (output(pass)?.clone(), job.position("-o")? + 1);
        file.name = Path::new(&file.name).with_extension(extension).to_str()?.to_owned();
        job.args[at] = Arg::output(&file);
        Some(job)
    };
    wanted.iter().filter_map(variant).collect()
}

/// The pass with another action and output. Only making code gives an integration header.
fn doing(pass: &Job, action: &[&str], output: &File) -> Job {
    let mut job = pass.clone();
    job.remove_pair("-o");
    job.args.retain(|arg| match &arg.0[..] {
        [Piece::Text(flag), ..] => {
            !["-emit-obj", "-emit-llvm-bc", "-fsycl-int-header=", "-fsycl-int-footer="]
                .iter()
                .any(|known| flag == known)
        }
        _ => true,
    });
    job.args.splice(1..1, action.iter().map(Arg::text).chain([Arg::text("-o"), Arg::output(output)]));
    job
}

fn reading_text(mut pass: Job, file: &File, text: Vec<u8>) -> Job {
    pass.seeds.push((file.clone(), Seed::Bytes(text)));
    pass.args.push(Arg::text("-"));
    Job { stdin: Some(file.clone()), ..pass }
}

pub fn preprocessing(pass: &Job, output: &File) -> Job {
    let mut job = doing(pass, &["-E"], output);
    job.args.retain(|arg| *arg != Arg::text("-v"));
    job
}

pub fn on_empty_source(pass: &Job, empty: &File) -> Job {
    let mut job = pass.clone();
    ["-dependency-file", "-dependency-dot", "-include", "-imacros"]
        .iter()
        .for_each(|flag| job.remove_pair(flag));
    job.args.pop();
    reading_text(job, empty, Vec::new())
}

/// The pass without its source and outputs, as other sources have it too.
pub fn shared_by_sources(pass: &Job) -> Job {
    const PAIRS: &str = "-o -main-file-name -remap-file -include -include-internal-header -include-internal-footer \
        -dependency-file -dependency-filter -dependency-dot -MT -dumpdir -dwarf-debug-flags -record-command-line \
        -split-dwarf-file -split-dwarf-output -serialize-diagnostic-file -opt-record-file -stack-usage-file";
    const STARTS: &str = "-fsycl-unique-prefix= -ftime-trace -coverage-notes-file= -coverage-data-file=";
    let mut job = pass.clone();
    PAIRS.split(' ').for_each(|flag| job.remove_pair(flag));
    job.args.pop();
    job.args.retain(|arg| {
        arg.as_text()
            .is_some_and(|text| text != "-v" && !STARTS.split(' ').any(|start| words::starts(text, start)))
    });
    job
}

/// Preprocesses `text`, and shows each macro where it is defined.
pub fn listing_macros(shared: &Job, source: &File, text: Vec<u8>, output: &File) -> Job {
    reading_text(doing(shared, &["-E", "-dD"], output), source, text)
}

pub fn precompiling(shared: &Job, source: &Path, header: &File, depfile: &File, instantiates: bool) -> Job {
    // The cache goes by files' contents, so their dates must not matter to clang either.
    let mut job = doing(shared, &["-emit-pch", "-fno-pch-timestamp", "-MT", "_"], header);
    job.args.extend(instantiates.then(|| Arg::text("-fpch-instantiate-templates")));
    job.args.extend([Arg::text("-dependency-file"), Arg::output(depfile), Arg::text(source)]);
    job
}

/// A device pass includes `text` after the precompiled header.
pub fn with_precompiled(pass: &Job, header: &Path, file: &File, text: &str) -> Job {
    let mut job = pass.clone();
    let mut flags = vec![Arg::text("-include-pch"), Arg::text(header), Arg::text("-include")];
    if let Some(integration_header) = pass.values("-include-internal-header").next() {
        // Beside a precompiled header that flag is ignored, and the kernels would be lost.
        job.remove_pair("-include-internal-header");
        flags.push(Arg::text(integration_header));
    } else {
        job.seeds.push((file.clone(), Seed::Bytes(text.into())));
        let remap = Arg::input(file).after(format!("{AFTER_PRECOMPILED};"));
        flags.extend([Arg::text(AFTER_PRECOMPILED), Arg::text("-remap-file"), remap]);
    }
    job.args.splice(1..1, flags);
    job
}

/// Where a pass that was given [`tracing`] writes its trace.
pub fn trace_file(pass: &Job) -> Option<File> {
    output(pass).map(|file| file.side.file(format!("{}.trace.json", file.name)))
}

pub fn tracing(pass: &Job, flags: &[Arg]) -> Job {
    let mut job = pass.clone();
    if let Some(file) = trace_file(pass) {
        job.args.splice(1..1, flags.iter().cloned().chain([Arg::output(&file).after("-ftime-trace=")]));
    }
    job
}

/// Sends the pass to another machine.
pub fn remote(pass: &Job, ourselves: &Path) -> Job {
    let mut job = Job { program: ourselves.to_owned(), ..pass.clone() };
    job.args.splice(0..0, [Arg::text("remote-pass"), Arg::text("--"), Arg::text(&pass.program)]);
    job
}

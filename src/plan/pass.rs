//! Jobs that derive from a front-end pass.

use std::path::Path;

use crate::graph::{Arg, File, Job, Piece, Step};
use crate::post_link::protocol::Library;

const DEAD_ARGUMENTS: &str = "-fenable-sycl-dae";

fn position(job: &Job, flag: &str) -> Option<usize> {
    let flag = Arg::text(flag);
    job.args.iter().position(|arg| *arg == flag)
}

/// What the pass writes with `-o`.
pub fn output(pass: &Job) -> Option<&File> {
    match &pass.args.get(position(pass, "-o")? + 1)?.0[..] {
        [Piece::Output(file)] => Some(file),
        _ => None,
    }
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

/// Asks whether a scratch kernel lost an argument in this pass, if the pass removes any.
pub fn scratch_check(pass: &Job, ourselves: &Path, libllvm: &Library) -> Option<Job> {
    position(pass, DEAD_ARGUMENTS).and(position(pass, "-emit-llvm-bc"))?;
    let code = output(pass)?;
    Some(Job {
        source: pass.source,
        ..own_job("scratch-check", code, Step::ScratchCheck, ourselves, libllvm, [Arg::input(code)])
    })
}

/// Gives device code another path for its source.
pub fn rename_source(code: &File, path: &Path, ourselves: &Path, libllvm: &Library) -> (Job, File) {
    let renamed = code.side.file(code.name.replacen('.', ".mapped.", 1));
    let args = [Arg::input(code), Arg::output(&renamed), Arg::text(path)];
    (own_job("rename-source", code, Step::SourceRename, ourselves, libllvm, args), renamed)
}

fn own_job(
    command: &str,
    on: &File,
    step: Step,
    ourselves: &Path,
    libllvm: &Library,
    args: impl IntoIterator<Item = Arg>,
) -> Job {
    let start =
        [Arg::text(command), Arg::text("--"), Arg::text(&libllvm.path), Arg::text(libllvm.major.to_string())];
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
    let wanted: &[_] = match (position(pass, "-emit-obj"), position(pass, "-emit-llvm-bc")) {
        (Some(at), _) => &[(at, "-E", "ii"), (at, "-S", "s")],
        (_, Some(at)) => &[(at, "-E", "ii")],
        _ => &[],
    };
    let variant = |&(at, action, extension): &(usize, &str, &str)| {
        let mut changed = pass.clone();
        changed.args[at] = Arg::text(action);
        let mut job = repeat(&changed, extension);
        let (mut file, at) = (output(pass)?.clone(), position(&job, "-o")? + 1);
        file.name = Path::new(&file.name).with_extension(extension).to_str()?.to_owned();
        job.args[at] = Arg::output(&file);
        Some(job)
    };
    wanted.iter().filter_map(variant).collect()
}

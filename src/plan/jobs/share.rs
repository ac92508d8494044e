//! Gives a source one front-end job for each vendor, whose results that vendor's device compiles read.
//!
//! Whether a compile can use them is known only once the front end has run; `compile::shortcuts::share` decides.

use super::compile::Source;
use crate::plan::cc1::{Cc1, Flag, Role};
use crate::plan::graph::{Arg, File, Job, Phase, Side};
use crate::plan::vendor::Vendor;
use crate::support::words;

/// With these, the optimiser needs what only the front end's own process knows, or unused text counts.
const NEEDS_ONE_PROCESS: &[&str] = &[
    "-fsanitize*", "-fprofile-*", "-fcoverage-mapping", "-coverage-*", "-debug-info-macro",
    "-disable-llvm-passes", "-flto*", "-femit-all-decls", "-fkeep-*", "-fembed-*", "-remap-file",
];

/// Gives each compile that cannot share with an earlier one of its vendor, and the reason.
pub fn add_front_ends(source: &mut Source) -> Vec<(Job, String)> {
    let (mut front_ends, mut refusals) = (Vec::<Job>::new(), Vec::new());
    for job in &mut source.jobs {
        let Some((vendor, cc1)) = vendor_of(job).zip(Cc1::of(job)) else { continue };
        if !cc1.makes_code() || !cc1.has("-emit-llvm-bc") {
            continue;
        }
        if let Some(reason) = obstacle(&cc1) {
            refusals.push((job.clone(), reason));
            continue;
        }
        let (side, own) = (Side::Vendor(vendor), front_end(&cc1));
        let is_alike = |earlier: &&mut Job| {
            earlier.side == side && Cc1::of(earlier).is_some_and(|it| common(&it) == common(&own))
        };
        if let Some(earlier) = front_ends.iter_mut().find(is_alike) {
            earlier.other_architectures.push(own.architecture());
            job.also_reads = earlier.writes().cloned().collect();
            continue;
        }
        let of_vendor = || front_ends.iter().filter(|earlier| earlier.side == side);
        let group = of_vendor().count();
        let has_triple =
            |earlier: &Job| Cc1::of(earlier).is_some_and(|it| it.value("-triple") == own.value("-triple"));
        if of_vendor().any(has_triple) {
            refusals.push((job.clone(), "it has flags of its own".into()));
        }
        let name = |name: &str| side.file(if group == 0 { name.into() } else { format!("{name}.{group}") });
        let added = Job {
            source: job.source.clone(),
            also_writes: vec![name(&format!("{}.note", source.stem))],
            ..Job::new(
                side.clone(),
                Phase::SharedFrontEnd,
                &job.program,
                own.writing(|file| Arg::output(&name(&file.name))).args(),
            )
        };
        job.also_reads = added.writes().cloned().collect();
        front_ends.push(added);
    }
    source.jobs.splice(0..0, front_ends);
    refusals
}

/// The vendor's note for a device compile, and the vendor's file for each of that compile's outputs.
pub fn inputs(job: &Job) -> Option<(&File, &[File])> {
    job.also_reads.split_last().filter(|_| job.phase == Phase::DeviceCompile)
}

/// For a job that works on device code.
pub fn vendor_of(job: &Job) -> Option<Vendor> {
    match &job.side {
        Side::Vendor(vendor) => Some(*vendor),
        Side::Device(target) => target.vendor(),
        Side::Host => None,
    }
}

/// The part of a compile that architectures may share.
pub fn front_end(compile: &Cc1) -> Cc1 {
    compile.keeping(|flag| flag.role != Role::Library).with([Arg::text("-disable-llvm-passes")])
}

/// What must be equal in two commands for them to share.
pub fn common(front_end: &Cc1) -> Cc1 {
    front_end.keeping(|flag| !flag.names_architecture()).writing(|_| Arg::text("_"))
}

fn obstacle(cc1: &Cc1) -> Option<String> {
    let is_obstacle = |flag: &&Flag| {
        matches!(flag.role, Role::Unknown | Role::Data | Role::SideOutput)
            || words::listed(NEEDS_ONE_PROCESS, &flag.name)
            || flag.describes_unused_types()
    };
    if let Some(flag) = cc1.flags.iter().find(is_obstacle) {
        return Some(format!("it has the flag '{flag}'"));
    }
    // The optimiser's run gets an empty source by `-remap-file`, which splits its value at a semicolon.
    let path = cc1.source_path().as_os_str().as_encoded_bytes();
    (matches!(path, b"" | b"-") || path.contains(&b';') || path.starts_with(b"/dev/"))
        .then(|| "its source is not a plainly named file".into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::plan::graph::Graph;
    use crate::plan::target::Target;

    const TARGETS: [&str; 8] = [
        "spir64", "intel_gpu_pvc", "intel_gpu_bmg_g21", "nvidia_gpu_sm_70", "nvidia_gpu_sm_80",
        "nvidia_gpu_sm_90", "amd_gpu_gfx90a", "amd_gpu_gfx942",
    ];

    fn compile(name: &str, flag: &str) -> Job {
        let side = Side::Device(Target::from_name(name).unwrap());
        let library = if name.starts_with("intel") {
            String::new()
        } else {
            format!("-mlink-builtin-bitcode {name}.bc")
        };
        let flags = format!("-cc1 -emit-llvm-bc -target-cpu {name} {library} {flag} -x c++ -o");
        let args = words::split(flags.as_bytes()).into_iter().map(Arg::text);
        let args = args.chain([Arg::output(&side.file("a.bc")), Arg::text("a.cpp")]).collect();
        Job::new(side, Phase::DeviceCompile, "clang", args)
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn compiles_share_exactly_if_their_vendor_and_flags_are_the_same(
            names in prop::sample::subsequence(&TARGETS[..], 1..8).prop_shuffle(),
            flags in prop::array::uniform8(prop::sample::select(&["", "-DA", "-fmodules"][..])),
        ) {
            let alone = Vec::from_iter(names.iter().zip(flags).map(|(name, flag)| compile(name, flag)));
            let mut source = Source { jobs: alone.clone(), ..Source::default() };
            add_front_ends(&mut source);
            let mut graph = Graph::default();
            for job in &source.jobs {
                graph.add(job.clone()).unwrap();
            }

            let compiles = &source.jobs[source.jobs.len() - alone.len()..];
            for (at, job) in compiles.iter().enumerate() {
                prop_assert_eq!(&job.args, &alone[at].args, "another target changes no command");
                let may_share = flags[at] != "-fmodules";
                prop_assert_eq!(inputs(job).is_some(), may_share);
                for (earlier, other) in compiles[..at].iter().enumerate().filter(|_| may_share) {
                    let is_alike = vendor_of(job) == vendor_of(other) && flags[at] == flags[earlier];
                    prop_assert_eq!(inputs(job) == inputs(other), is_alike);
                }
            }
        }
    }
}

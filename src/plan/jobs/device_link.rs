//! One target's link. Each function sees a single target's recipe, and so cannot depend on another.

use std::path::Path;

use crate::plan::graph::{Arg, File, Job, Phase, Piece, Seed, Side};
use crate::plan::stock::{Command, DeviceRecipe, Slot, Tool};

/// An image whose code is finished, with what the wrapper says of it.
pub struct Wrapped<'a> {
    pub name: &'a str,
    pub code: File,
    pub entry_points: &'a [String],
    /// As text.
    pub properties: String,
}

/// The file of the image with this name, after the back end's first `stage` tools.
pub fn staged(recipe: &DeviceRecipe, image: &str, stage: usize) -> File {
    let extension = stage.checked_sub(1).map_or("bc", |tool| &recipe.back_end[tool].extension);
    recipe.side().file(format!("{image}.{extension}"))
}

pub fn finished(recipe: &DeviceRecipe, image: &str) -> File {
    staged(recipe, image, recipe.back_end.len())
}

pub fn back_end(recipe: &DeviceRecipe, image: &str) -> Vec<Job> {
    let traits = recipe.vendor.traits();
    let debugs = recipe.back_end.get(1).is_some_and(|tool| tool.args.iter().any(|arg| arg.text == "-g"));
    let job = |(position, tool): (usize, &Tool)| {
        let arg = |slot: &Slot| match slot.stage {
            None => Arg::text(&slot.text),
            Some(stage) if stage > position => Arg::output(&staged(recipe, image, stage)).after(&slot.text),
            Some(stage) => Arg::input(&staged(recipe, image, stage)).after(&slot.text),
        };
        // The other tools may be given the user's relative paths.
        let in_own_folder =
            traits.back_end.tools_with_bare_names.iter().any(|name| tool.program.ends_with(name));
        let program = match in_own_folder && tool.program.parent() != Some(Path::new("")) {
            true => std::path::absolute(&tool.program).unwrap_or_else(|_| tool.program.clone()),
            false => tool.program.clone(),
        };
        let args = tool.args.iter().map(arg).collect();
        let repair = (traits.back_end.repair)(debugs).filter(|_| position == 0);
        Job { in_own_folder, repair, ..Job::new(recipe.side(), Phase::BackEnd, program, args) }
    };
    recipe.back_end.iter().enumerate().map(job).collect()
}

/// One container with several architectures' code. It is the only job here that sees several targets, and so it
/// is the host's.
pub fn joint_container(images: &[(&DeviceRecipe, &str)]) -> (Job, File) {
    let mut jobs = images.iter().filter_map(|(recipe, image)| back_end(recipe, image).pop());
    let mut job = Job { side: Side::Host, ..jobs.next().expect("a group has an image") };
    let output = Side::Host.file(finished(images[0].0, images[0].1).name);
    job.pieces_mut()
        .filter(|piece| matches!(piece, Piece::Output(_)))
        .for_each(|piece| *piece = Piece::Output(output.clone()));
    for arg in jobs.flat_map(|other| other.args) {
        // AMD's bundler lists the inputs' targets in one word, the host's first.
        let targets = |arg: &Arg| arg.as_text()?.to_str()?.strip_prefix("-targets=").map(str::to_owned);
        if let Some((_, own)) = targets(&arg).as_deref().and_then(|list| list.rsplit_once(',')) {
            let lists = job.args.iter_mut().filter_map(|list| Some((targets(list)?, list)));
            lists.for_each(|(earlier, list)| *list = Arg::text(format!("-targets={earlier},{own}")));
        } else if matches!(arg.0.last(), Some(Piece::Input(_))) {
            job.args.push(arg);
        }
    }
    (job, output)
}

/// Host bitcode that holds the images and registers them with the runtime. Their code lies on `side`.
pub fn wrapper(side: Side, recipe: &DeviceRecipe, images: Vec<Wrapped>) -> (Job, File) {
    let vendor = if side == Side::Host { recipe.vendor.traits().name } else { "" };
    let [table_file, output] =
        [format!("images~{vendor}.table"), format!("wrapper~{vendor}.bc")].map(|it| side.file(it));
    let args = texts(&recipe.wrapper).chain([Arg::input(&table_file), Arg::output(&output).after("-o=")]);
    let mut job = Job::new(side.clone(), Phase::Wrap, &recipe.wrapper.program, args.collect());
    job.in_own_folder = true;

    let mut table = String::from("[Code|Properties|Symbols]\n");
    for Wrapped { name, code, entry_points, properties } in images {
        table += &format!("{}|{name}.prop|{name}.sym\n", code.name);
        let symbols: String = entry_points.iter().flat_map(|name| [name, "\n"]).collect();
        for (extension, text) in [("prop", properties), ("sym", symbols)] {
            job.seeds.push((side.file(format!("{name}.{extension}")), Seed::Bytes(text.into())));
        }
        job.also_reads.push(code);
    }
    job.seeds.push((table_file, Seed::Bytes(table.into())));
    (job, output)
}

/// Compiles a wrapper's bitcode, on the side where it lies.
pub fn wrapper_object(recipe: &DeviceRecipe, bitcode: &File) -> (Job, File) {
    let object = bitcode.side.file(bitcode.name.replace(".bc", ".o"));
    let tail = [
        Arg::text("-fPIC"),
        Arg::text("-Wno-override-module"),
        Arg::input(bitcode),
        Arg::text("-o"),
        Arg::output(&object),
    ];
    let compiler = &recipe.wrapper_compiler;
    let job =
        Job::new(bitcode.side.clone(), Phase::Wrap, &compiler.program, texts(compiler).chain(tail).collect());
    (Job { in_own_folder: true, ..job }, object)
}

fn texts(command: &Command) -> impl Iterator<Item = Arg> {
    command.args.iter().map(Arg::text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::plan::graph::Graph;
    use crate::plan::stock::LinkRecipe;
    use crate::support::words;

    const TARGETS: [(&str, &str); 5] = [
        ("spir64-unknown-unknown", ""),
        ("spir64_x86_64-unknown-unknown", ""),
        ("nvptx64-nvidia-cuda", "-target-cpu sm_70"),
        ("nvptx64-nvidia-cuda", "-target-cpu sm_80"),
        ("amdgcn-amd-amdhsa", "-target-cpu gfx90a"),
    ];

    /// A job list in stock's shape, whose temporary names and macros depend on all the targets.
    fn job_list(targets: &[(&str, &str)]) -> Vec<Command> {
        let (all, mut lines) = (targets.len(), Vec::new());
        for (position, (triple, processor)) in targets.iter().enumerate() {
            let t = format!("/tmp/{all}-{position}");
            let compile = format!(
                "clang -cc1 -triple {triple} {processor} -fsycl-is-device -D__SYCL_ALL_DEVICES_HAVE_{all}"
            );
            lines.extend([
                format!("{compile} -o {t}.bc device.cpp"),
                format!("llvm-link {t}.bc -o {t}.all"),
                format!("llvm-link -only-needed {t}.all /lib/{triple}.bc -o {t}.whole"),
                format!("sycl-post-link -split=auto -o {t}.table {t}.whole"),
                format!("llvm-foreach --out-ext=s --in-replace={t}.in --out-replace={t}.s -- {compile} -o {t}.s {t}.in"),
                format!("llvm-foreach --out-ext=o --in-replace={t}.s --out-replace={t}.o -- as {t}.s -o={t}.o"),
                format!("clang-offload-wrapper -o={t}.wrapper -target={triple} -batch {t}.table"),
                format!("clang -c -o {t}.host {t}.wrapper"),
            ]);
        }
        lines.push("ld".into());
        let command = |line: &String| {
            let mut words = words::split(line.as_bytes());
            Command { program: words.remove(0).into(), args: words }
        };
        lines.iter().map(command).collect()
    }

    fn link_jobs(targets: &[(&str, &str)], images: usize) -> Vec<Job> {
        let recipe = LinkRecipe::extract(
            &mut job_list(targets),
            &[],
            Path::new("/tmp"),
            &crate::plan::args::Invocation::parse(Vec::new()).unwrap(),
        )
        .unwrap();
        let (mut graph, images) = (Graph::default(), Vec::from_iter((0..images).map(|n| n.to_string())));
        for device in &recipe.devices {
            let post_link = graph
                .add(Job::new(device.side(), Phase::PostLink, "self", texts(&device.library_link).collect()))
                .unwrap();
            for image in &images {
                graph.add_output(post_link, format!("{image}.bc"));
                back_end(device, image).into_iter().for_each(|job| _ = graph.add(job).unwrap());
            }
            let wrapped = images.iter().map(|name| Wrapped {
                name,
                code: finished(device, name),
                entry_points: &[],
                properties: String::new(),
            });
            let (wrap, bitcode) = wrapper(device.side(), device, wrapped.collect());
            graph.add(wrap).and_then(|_| graph.add(wrapper_object(device, &bitcode).0)).unwrap();
        }
        graph.jobs().to_vec()
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn adding_a_target_leaves_the_other_targets_jobs_unchanged(
            targets in prop::sample::subsequence(TARGETS.to_vec(), 2..=5).prop_shuffle(),
            added in any::<prop::sample::Index>(),
            images in 1..4usize,
        ) {
            let mut fewer = targets.clone();
            fewer.remove(added.index(targets.len()));
            let before = link_jobs(&fewer, images);
            let mut after = link_jobs(&targets, images);
            after.retain(|job| before.iter().any(|earlier| earlier.side == job.side));
            prop_assert_eq!(before.len(), fewer.len() * (3 + 2 * images));
            prop_assert_eq!(before, after);
        }
    }
}

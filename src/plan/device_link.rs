//! One target's link. Each function sees a single target's recipe, and so cannot depend on another.

use std::path::Path;

use crate::cache;
use crate::graph::{Arg, File, Job, Piece, Seed, Side, Step};
use crate::llvm::LibLlvm;
use crate::post_link::protocol::{self, Image, Object, Request, SharedLibrary, Terms};
use crate::stock::{Command, DeviceRecipe, Slot, Tool};

/// One object's bitcode for the target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub name: String,
    pub code: Code,
    pub spare: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Code {
    /// Made by this command.
    Compiled(File),
    Stored(Seed),
}

/// What is the same for every target.
#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    pub ourselves: &'a Path,
    pub libllvm: &'a LibLlvm,
    pub builds_shared_library: bool,
    pub cache: Option<&'a cache::Settings>,
    pub verbose: bool,
    /// These three are the same for the targets that share images.
    pub id_suffix: &'a str,
    pub round: usize,
    pub agreement: &'a [Terms],
}

pub fn post_link(
    recipe: &DeviceRecipe,
    inputs: Vec<Input>,
    shared_libraries: Vec<SharedLibrary>,
    settings: Settings,
) -> Job {
    let side = recipe.side();
    let [request_file, report_file] = protocol::file_names(settings.round).map(|name| side.file(name));
    let args = vec![Arg::text("post-link"), Arg::input(&request_file)];
    let mut job = Job::new(side.clone(), Step::PostLink, settings.ourselves, args);
    job.also_writes.push(report_file);

    let mut objects = Vec::new();
    for (position, Input { name, code, spare }) in inputs.into_iter().enumerate() {
        let file = match code {
            Code::Compiled(file) => file,
            Code::Stored(seed) => {
                let file = side.file(format!("object~{position}.bc"));
                job.seeds.push((file.clone(), seed));
                file
            }
        };
        objects.push(Object { name, file: file.name.clone(), spare });
        job.also_reads.push(file);
    }
    let request = Request {
        target: recipe.target.clone(),
        libllvm: settings.libllvm.clone(),
        objects,
        options: recipe.options.clone(),
        library_link: recipe.library_link.words(),
        back_end_libraries: (recipe.back_end.iter().flat_map(|tool| tool.args.windows(2)))
            .filter(|pair| pair[0].text == "-mlink-builtin-bitcode")
            .map(|pair| pair[1].text.clone())
            .collect(),
        stock_post_link: recipe.stock_post_link.words(),
        shared_libraries,
        builds_shared_library: settings.builds_shared_library,
        cache: settings.cache.cloned(),
        verbose: settings.verbose,
        agreement: settings.agreement.to_vec(),
        id_suffix: settings.id_suffix.into(),
        round: settings.round,
    };
    let request = serde_json::to_vec(&request).expect("a request is plain data");
    job.seeds.push((request_file, Seed::Bytes(request)));
    job
}

/// An image's file after the back end's first `stage` tools.
pub fn staged(recipe: &DeviceRecipe, image: &Image, stage: usize) -> File {
    let extension = stage.checked_sub(1).map_or("bc", |tool| &recipe.back_end[tool].extension);
    recipe.side().file(format!("{}.{extension}", image.name))
}

pub fn back_end(recipe: &DeviceRecipe, image: &Image) -> Vec<Job> {
    let traits = recipe.vendor.traits();
    let debugs = recipe.back_end.get(1).is_some_and(|tool| tool.args.iter().any(|arg| arg.text == "-g"));
    let job = |(position, tool): (usize, &Tool)| {
        let arg = |slot: &Slot| match slot.stage {
            None => Arg::text(&slot.text),
            Some(stage) if stage > position => Arg::output(&staged(recipe, image, stage)).after(&slot.text),
            Some(stage) => Arg::input(&staged(recipe, image, stage)).after(&slot.text),
        };
        // The other tools may be given the user's relative paths.
        let in_own_folder = traits.tools_with_bare_names.iter().any(|name| tool.program.ends_with(name));
        let program = match in_own_folder && tool.program.parent() != Some(Path::new("")) {
            true => std::path::absolute(&tool.program).unwrap_or_else(|_| tool.program.clone()),
            false => tool.program.clone(),
        };
        let args = tool.args.iter().map(arg).collect();
        let repair = (traits.repair)(debugs).filter(|_| position == 0);
        Job { in_own_folder, repair, ..Job::new(recipe.side(), Step::BackEnd, program, args) }
    };
    recipe.back_end.iter().enumerate().map(job).collect()
}

/// One container with several architectures' code. It is the only job here that sees several targets, and so it
/// is the host's.
pub fn joint_container(images: &[(&DeviceRecipe, &Image)]) -> (Job, File) {
    let mut jobs = images.iter().filter_map(|(recipe, image)| back_end(recipe, image).pop());
    let mut job = Job { side: Side::Host, ..jobs.next().expect("a group has an image") };
    let output = Side::Host.file(staged(images[0].0, images[0].1, images[0].0.back_end.len()).name);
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

/// Host bitcode that holds the target's images and registers them with the runtime.
pub fn wrapper(recipe: &DeviceRecipe, images: &[Image]) -> (Job, File) {
    let finished = images.iter().map(|image| (image, staged(recipe, image, recipe.back_end.len())));
    wrapper_on(recipe.side(), recipe, finished.collect())
}

/// Each image comes with the file of its finished code, on `side`.
pub fn wrapper_on(side: Side, recipe: &DeviceRecipe, images: Vec<(&Image, File)>) -> (Job, File) {
    let vendor = if side == Side::Host { recipe.vendor.traits().name } else { "" };
    let [table_file, output] =
        [format!("images~{vendor}.table"), format!("wrapper~{vendor}.bc")].map(|it| side.file(it));
    let args = texts(&recipe.wrapper).chain([Arg::input(&table_file), Arg::output(&output).after("-o=")]);
    let mut job = Job::new(side.clone(), Step::Wrap, &recipe.wrapper.program, args.collect());
    job.in_own_folder = true;

    let mut table = String::from("[Code|Properties|Symbols]\n");
    for (image, code) in images {
        let name = &image.name;
        table += &format!("{}|{name}.prop|{name}.sym\n", code.name);
        let symbols: String = image.entry_points.iter().flat_map(|name| [name, "\n"]).collect();
        for (extension, text) in [("prop", image.properties.to_string()), ("sym", symbols)] {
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
        Job::new(bitcode.side.clone(), Step::Wrap, &compiler.program, texts(compiler).chain(tail).collect());
    (Job { in_own_folder: true, ..job }, object)
}

fn texts(command: &Command) -> impl Iterator<Item = Arg> {
    command.args.iter().map(Arg::text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::graph::Graph;
    use crate::stock::LinkRecipe;
    use crate::words;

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

    fn link_jobs(targets: &[(&str, &str)], objects: usize, images: usize) -> Vec<Job> {
        let recipe = LinkRecipe::extract(&mut job_list(targets), &[], Path::new("/tmp")).unwrap();
        let settings = Settings {
            ourselves: Path::new("self"),
            libllvm: &LibLlvm::default(),
            builds_shared_library: false,
            cache: None,
            verbose: false,
            id_suffix: "",
            round: 0,
            agreement: &[],
        };
        let input =
            |n: usize| Input { name: n.to_string(), code: Code::Stored(Seed::default()), spare: false };
        let images: Vec<Image> =
            (0..images).map(|n| Image { name: n.to_string(), ..Image::default() }).collect();
        let mut graph = Graph::default();
        for device in &recipe.devices {
            let first = graph
                .add(post_link(device, (0..objects).map(input).collect(), Vec::new(), settings))
                .unwrap();
            for image in &images {
                graph.add_output(first, format!("{}.bc", image.name));
                back_end(device, image).into_iter().for_each(|job| _ = graph.add(job).unwrap());
            }
            let (wrap, bitcode) = wrapper(device, &images);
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
            objects in 1..4usize,
            images in 1..4usize,
        ) {
            let mut fewer = targets.clone();
            fewer.remove(added.index(targets.len()));
            let before = link_jobs(&fewer, objects, images);
            let mut after = link_jobs(&targets, objects, images);
            after.retain(|job| before.iter().any(|earlier| earlier.side == job.side));
            prop_assert_eq!(before.len(), fewer.len() * (3 + 2 * images));
            prop_assert_eq!(before, after);
        }
    }
}

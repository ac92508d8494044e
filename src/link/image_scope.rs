//! Lets the host copy to an image-scope device global on every target, and not only on the first.
//!
//! `toolchains/corrections/image_scope.cpp` says how. This builds it for the link's targets.

use crate::diag::{Diagnostic, Warning, briefly};
use crate::driver::Driver;
use crate::formats::properties::set;
use crate::graph::{Arg, File, Job, Seed, Side, Step};
use crate::passes::device_globals;
use crate::plan::host_link::Word;
use crate::post_link::protocol::Image;
use crate::target::Target;
use crate::words;

const SOURCE: &str = include_str!("../../toolchains/corrections/image_scope.cpp");

/// Only a link that we make, to a runtime that we know, can come between the program and the runtime.
pub fn is_possible(driver: &Driver) -> bool {
    let obstacles = ["-fsycl-link", "-r", "-fpreview-breaking-changes"];
    driver.toolchain.release.takes_our_headers && !obstacles.iter().any(|flag| driver.invocation.has(flag))
}

/// The id of one such global that the images have.
pub fn any_in(images: &[Image]) -> Option<&str> {
    let mut globals = images.iter().flat_map(|image| image.properties.entries(set::DEVICE_GLOBALS));
    globals.find(|(_, description)| description.as_numbers().get(1) == Some(&1)).map(|(id, _)| &**id)
}

pub fn warning(id: &str, first: &Target) -> Diagnostic {
    let name = briefly(device_globals::symbol_of(id));
    Diagnostic::warning(
        Warning::ImageScope,
        format!("the host can copy to device global '{name}' only on {first}"),
    )
    .note("link with sycl-clang++ -fsycl and the pinned toolchain, or drop its device_image_scope")
}

/// A C++ expression that says whether `device` runs a target's images.
fn test(target: &Target) -> String {
    let is_intels =
        "(device.get_backend() == backend::opencl || device.get_backend() == backend::ext_oneapi_level_zero)";
    match (target.runtime_name(), &target.arch) {
        ("nvptx64", _) => "device.get_backend() == backend::ext_oneapi_cuda".into(),
        ("amdgcn", _) => "device.get_backend() == backend::ext_oneapi_hip".into(),
        ("spir64_x86_64", _) => format!("{is_intels} && device.is_cpu()"),
        ("spir64_gen", Some(_)) => {
            format!("{is_intels} && device.ext_oneapi_architecture_is(architecture::{target})")
        }
        ("spir64_gen", None) => format!("{is_intels} && device.is_gpu()"),
        _ => is_intels.into(),
    }
}

/// The job that makes the host's object, and the linker's words for it. Each target comes with its ids' suffix.
pub fn redirection(driver: &Driver, mut targets: Vec<(&Target, String)>) -> (Job, Vec<Word>) {
    // The runtime prefers code that is compiled for the device.
    targets.sort_by_key(|(target, _)| (**target == Target::spir64(), target.arch.is_none()));
    let rows = targets.iter().map(|(target, suffix)| format!(" TARGET(\"{suffix}\", {})", test(target)));
    let text = format!("#define TARGETS{}\n{SOURCE}", String::from_iter(rows));

    let [source, object]: [File; 2] =
        ["image-scope~.cpp", "image-scope~.o"].map(|name| Side::Host.file(name));
    let finds_library = |word: &str| words::listed("--gcc-* --sysroot* -stdlib=* --no-default-config", word);
    let users = driver.invocation.arguments.iter().filter(|argument| finds_library(&argument.text()));
    let args = (["-c", "-fPIC", "-O1", "-w", "-std=c++17", "-fvisibility=hidden", "-isystem"]
        .map(Arg::text)
        .into_iter())
    .chain([Arg::text(driver.toolchain.root.join("include"))])
    .chain(users.flat_map(|argument| argument.spelling()).map(Arg::text))
    .chain([Arg::input(&source), Arg::text("-o"), Arg::output(&object)]);
    let job = Job::new(Side::Host, Step::Wrap, driver.toolchain.tool("clang++"), args.collect());

    let symbols = SOURCE.lines().filter_map(|line| line.strip_prefix("WRAP(\"")?.split('"').next());
    let words =
        symbols.map(|symbol| Word::Text(format!("--wrap={symbol}").into())).chain([Word::Made(object)]);
    (Job { seeds: vec![(source, Seed::Bytes(text.into()))], in_own_folder: true, ..job }, words.collect())
}

//! Lets the host copy to an image-scope device global on every target, and not only on the first.
//!
//! `toolchains/corrections/image_scope.cpp` says how. This builds it for the link's targets.

use super::post_link::protocol::PendingImage;
use crate::context::Driver;
use crate::formats::properties::set;
use crate::ir::passes::device_globals;
use crate::plan::graph::{Arg, File, Job, Phase, Seed, Side};
use crate::plan::jobs::host_link::Word;
use crate::plan::target::Target;
use crate::support::diag::Diagnostic;
use crate::support::symbols::briefly;
use crate::support::warnings::Warning;
use crate::support::words;

const SOURCE: &str = include_str!("../../toolchains/corrections/image_scope.cpp");

/// Only a link that we make, to a runtime that we know, can come between the program and the runtime.
pub fn is_possible(driver: &Driver) -> bool {
    let obstacles = ["-fsycl-link", "-r", "-fpreview-breaking-changes"];
    driver.toolchain.release.takes_image_scope_wrappers
        && !obstacles.iter().any(|flag| driver.invocation.has(flag))
}

/// The id of one such global that the images have.
pub fn any_in(images: &[PendingImage]) -> Option<&str> {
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
    let vendor = target.vendor().expect("a linked target has a vendor");
    (vendor.traits().runtime.device_test)(target.runtime_name(), target.arch.as_deref())
}

/// The job that makes the host's object, and the linker's words for it. Each target comes with its ids' suffix.
pub fn redirection(driver: &Driver, mut targets: Vec<(&Target, String)>) -> (Job, Vec<Word>) {
    // The runtime prefers code that is compiled for the device.
    targets.sort_by_key(|(target, _)| (target.is_portable(), target.arch.is_none()));
    let rows = targets.iter().map(|(target, suffix)| format!(" TARGET(\"{suffix}\", {})", test(target)));
    let text = format!("#define TARGETS{}\n{SOURCE}", String::from_iter(rows));

    let [source, object]: [File; 2] =
        ["image-scope~.cpp", "image-scope~.o"].map(|name| Side::Host.file(name));
    let finds_library =
        |word: &str| words::listed(&["--gcc-*", "--sysroot*", "-stdlib=*", "--no-default-config"], word);
    let users = driver.invocation.arguments.iter().filter(|argument| finds_library(&argument.text()));
    let args = (["-c", "-fPIC", "-O1", "-w", "-std=c++17", "-fvisibility=hidden", "-isystem"]
        .map(Arg::text)
        .into_iter())
    .chain([Arg::text(driver.toolchain.root.join("include"))])
    .chain(users.flat_map(|argument| argument.spelling()).map(Arg::text))
    .chain([Arg::input(&source), Arg::text("-o"), Arg::output(&object)]);
    let job = Job::new(Side::Host, Phase::Wrap, driver.toolchain.tool("clang++"), args.collect());

    let symbols = SOURCE.lines().filter_map(|line| line.strip_prefix("WRAP(\"")?.split('"').next());
    let words =
        symbols.map(|symbol| Word::Text(format!("--wrap={symbol}").into())).chain([Word::Made(object)]);
    (Job { seeds: vec![(source, Seed::Bytes(text.into()))], in_own_folder: true, ..job }, words.collect())
}

//! Which of our tunings a command has, and what they change in clang's flags.

use super::args::Invocation;
use super::cc1::{Cc1, Flag};
use super::graph::Arg;
use super::vendor::{Tuning, Vendor};

pub fn chosen(invocation: &Invocation, vendor: Vendor) -> &'static [Tuning] {
    if invocation.ours("--no-offload-tuning").is_some() { &[] } else { vendor.traits().tunings }
}

/// For a device compile or a back end.
pub fn with_flags(mut cc1: Cc1, invocation: &Invocation) -> Cc1 {
    let Some(vendor) = cc1.value("-triple").and_then(|triple| Vendor::of(triple.to_str()?)) else {
        return cc1;
    };
    let has = |tuning| chosen(invocation, vendor).contains(&tuning);
    if has(Tuning::ScalarLoops) && !invocation.has("-fvectorize") {
        cc1 = cc1.without(&["-vectorize-loops"]);
    }
    if cc1.value("-x").is_some_and(|language| language == "ir") {
        // That pass would join the words into one long copy again.
        let joins_copies =
            |flag: &Flag| flag.text().is_some_and(|it| it == "-enable-memcpyopt-without-libcalls");
        cc1 = cc1.keeping(|flag| !(has(Tuning::Copies) && joins_copies(flag)));
        // A hint of ours that cannot be followed is no fault of the user's.
        cc1 = cc1.with(has(Tuning::Unrolling).then(|| Arg::text("-Wno-pass-failed")));
    }
    cc1
}

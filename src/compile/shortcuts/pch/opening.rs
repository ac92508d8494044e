//! The start of an integration header, which a host compile reads before its source. It includes a few
//! of SYCL's headers and defines macros for the others, so a precompiled header must begin with it too.

use crate::compile::includes::directives::{self, Directive};
use crate::plan::cc1::Cc1;

/// How it begins if there are kernels. `sycl.hpp` includes all of these too.
pub const INCLUDES: &str = include_str!("../../../../toolchains/pch/integration.h");

/// What else it defines under these flags.
const ROUNDING_MACROS: [(&str, &str); 3] = [
    ("-fsycl-range-rounding=disable", "__SYCL_DISABLE_PARALLEL_FOR_RANGE_ROUNDING__"),
    ("-fsycl-range-rounding=force", "__SYCL_FORCE_PARALLEL_FOR_RANGE_ROUNDING__"),
    ("-fsycl-exp-range-rounding", "__SYCL_EXP_PARALLEL_FOR_RANGE_ROUNDING__"),
];

pub fn of(integration_header: &[u8]) -> Vec<u8> {
    if integration_header.is_empty() { Vec::new() } else { with_macros_of(integration_header) }
}

/// For a header that is made before the integration header. A wrong guess costs only time.
pub fn guess(cc1: &Cc1) -> Vec<u8> {
    let chosen =
        ROUNDING_MACROS.iter().filter(|(wanted, _)| cc1.flags.iter().any(|flag| flag.to_string() == *wanted));
    with_macros_of(String::from_iter(chosen.map(|(_, name)| format!("#define {name} 1\n"))).as_bytes())
}

/// Whether the integration header goes on to include others, as it does for a device global.
pub fn is_followed_by_includes(integration_header: &[u8]) -> bool {
    let count = |text| directives::all(text).filter(Directive::is_include).count();
    count(integration_header) > count(INCLUDES.as_bytes())
}

fn with_macros_of(text: &[u8]) -> Vec<u8> {
    let is_new = |found: &Directive| found.name == "define" && found.subject() != b"SYCL_LANGUAGE_VERSION";
    let defines = directives::all(text).filter(is_new);
    let guarded = defines
        .flat_map(|define| [b"#ifndef ", define.subject(), b"\n", &define.line(), b"#endif\n"].concat());
    INCLUDES.bytes().chain(guarded).collect()
}

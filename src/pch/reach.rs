//! Whether a compile's device code goes through a precompiled header in a way that needs a closer look.
//!
//! The front end does not follow calls through hidden functions, and a precompiled function has lost
//! the errors that it would give on a device. Neither matters for a function that is known to be fit
//! for devices and that cannot call the user's code. The front end's trace names every function.

use std::path::Path;

use bstr::ByteSlice;

use crate::includes::SyclHeaders;
use crate::words::listed;

/// In microseconds. Any function takes longer than this to generate.
pub const TRACE_GRANULARITY: u64 = 2;

const LIBRARY_NAMESPACES: &str = "sycl std __gnu_cxx __spirv __spv";

/// The C functions that the front end accepts for every device, also with an `f` at the end.
const C_MATH: &str = "\
    abs fabs fmin fmax fdim fma sqrt cbrt pow hypot exp exp2 expm1 log log2 log10 log1p logb ilogb sin cos tan \
    asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma floor ceil round trunc rint nearbyint \
    lrint llrint llround fmod modf remainder remquo ldexp frexp scalbn nextafter copysign memcpy memset";

/// The standard library's other functions, and classes, that are fit for any device.
const FIT_FOR_DEVICES: &str = "\
    min max clamp signbit isnan isinf isfinite move forward swap addressof __addressof bit_cast numeric_limits \
    initializer_list integral_constant array __array_traits pair make_pair __pair_base complex plus minus \
    multiplies less greater bit_and bit_or bit_xor _Swallow_assign";

/// Whatever their template arguments, these either are visible or never call what those name.
const TRANSPARENT: &str = "\
    sycl::detail::RoundedRange* sycl::detail::NDRangeReduction<* sycl::detail::reduction_parallel_for(* \
    sycl::detail::reduction_impl_algo<* sycl::item<* sycl::accessor<* sycl::local_accessor<* \
    sycl::local_accessor_base<* sycl::detail::accessor_common<* sycl::multi_ptr<* \
    sycl::ext::oneapi::experimental::device_global<* \
    sycl::ext::oneapi::experimental::detail::device_global_base<*";

const KEYWORDS: &str = "\
    operator const volatile signed unsigned void bool char short int long float double _Float16 true false \
    nullptr __global __local __private __constant __generic __attribute__ ext_vector_type address_space";

/// The first such function in a trace of the front end. `is_librarys` knows the other precompiled libraries' words.
pub fn first_doubtful(trace: &[u8], toolchain: &Path, is_librarys: impl Fn(&str) -> bool) -> Option<String> {
    let names = trace.split_str(r#""name":"CodeGen Function","args":{"detail":"#).skip(1);
    let names =
        names.map(|rest| serde_json::Deserializer::from_slice(rest).into_iter().next().and_then(Result::ok));
    let mut headers = SyclHeaders::new(toolchain);
    let mut is_sycls = |file: &Path| headers.name_of(file).is_some();
    names
        .map(|name: Option<String>| name.unwrap_or("std::".into()))
        .find(|name| is_doubtful(&without_own_lambdas(name, &mut is_sycls), &is_librarys))
}

/// A lambda of SYCL's own is not the user's code. Its body is a function in the trace, and is judged there.
fn without_own_lambdas(name: &str, mut is_sycls: impl FnMut(&Path) -> bool) -> String {
    const LAMBDA: &str = "(lambda at ";
    // One that is being called shows its function's parameters, and so any of the user's types.
    let name = if name.starts_with("sycl::") { &name.replace(")::(anonymous class)", ")") } else { name };
    let mut parts = name.split(LAMBDA);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |name, part| match part.split_once(':').filter(|(file, _)| is_sycls(file.as_ref())) {
        Some((_, rest)) => name + "void" + rest.split_once(')').map_or(rest, |(_, rest)| rest),
        None => name + LAMBDA + part,
    })
}

fn is_doubtful(name: &str, is_librarys: impl Fn(&str) -> bool) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut words = name.split(|c| !is_word(c)).filter(|word| !word.is_empty());
    let root = words.next().unwrap_or_default();
    if !listed(LIBRARY_NAMESPACES, root) {
        // A library's template is instantiated by this compile, which keeps its errors.
        return is_librarys(root) && !name.contains('<') && !name.contains("(anonymous class)");
    }
    if listed(TRANSPARENT, name) {
        return false;
    }
    // A name that no `::` leads to is the user's, unless it is a library's namespace or the language's.
    let starts = name.split(|c| !is_word(c) && c != ':').filter_map(|path| path.split("::").next());
    let mut starts = starts.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()));
    let names_users_code = starts.any(|word| !listed(LIBRARY_NAMESPACES, word) && !listed(KEYWORDS, word))
        || ["(*", "(&", "::*", " ("]
            .iter()
            .any(|function_type| name.replace(", (", ",(").contains(function_type));
    let is_fit = |name: &str| is_c_math(name) || listed(FIT_FOR_DEVICES, name);
    names_users_code || matches!(root, "std" | "__gnu_cxx") && !words.next().is_some_and(is_fit)
}

pub fn is_c_math(name: &str) -> bool {
    listed(C_MATH, name) || name.strip_suffix('f').is_some_and(|name| listed(C_MATH, name))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_toolchains_lambdas_are_dropped() {
        let name =
            super::without_own_lambdas("f<(lambda at /t/(1)/a.h:1:2), (lambda at /tt.h:1:2)>", |file| {
                file.starts_with("/t")
            });
        assert_eq!(name, "f<void, (lambda at /tt.h:1:2)>");
    }

    #[test]
    fn a_called_lambda_of_sycls_is_judged_by_its_functions_parameters() {
        let is_doubtful = |name: &str| {
            let name = format!("{name}::(anonymous class)::operator()");
            super::is_doubtful(&super::without_own_lambdas(&name, |_| false), |_| false)
        };
        let names = ["sycl::sum(sycl::group<>, int)", "sycl::sum(sycl::group<>, Cell)", "std::min(int, int)"];
        assert_eq!(names.map(is_doubtful), [false, true, true]);
    }

    #[test]
    fn only_known_functions_of_the_librarys_own_types_are_beyond_doubt() {
        for (name, expected) in [
            ("step(sycl::queue &, float *)::(anonymous class)::operator()", false),
            ("sycl::detail::Builder::createItem<1, true>", false),
            ("sycl::accessor<Cell, 2>::operator[]", false),
            ("std::min<unsigned long>", false),
            ("mkl::scale<float>", false),
            ("mkl::check", true),
            ("std::min<Cell>", true),
            ("std::vector<int>::at", true),
            ("sycl::joint_none_of<sycl::group<>, int *, bool (*)(int)>", true),
            ("sycl::group<>::parallel_for_work_item<(lambda at a.cpp:3:4)>", true),
        ] {
            assert_eq!(super::is_doubtful(name, |word| word == "mkl"), expected, "{name}");
        }
    }
}

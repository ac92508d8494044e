//! The header in which a device compile describes its kernels to the host compile.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bstr::ByteSlice;

use crate::support::symbols::{TYPE_NAME, demangled};

/// It has these parts, in this order, unless the source has nothing to describe.
const DECLARATIONS: &str = "// Forward declarations of templated kernel function types:\n";
const OPENING: &str = "\nnamespace sycl {\ninline namespace _V1 {\nnamespace detail {\n";
const SIGNATURES: &str = "static constexpr\nconst kernel_param_desc_t kernel_signatures[]";
/// Starts each kernel's description.
const DESCRIPTION: &str = "template <> struct KernelInfo";
const END_OF_STRUCT: &str = "\n};\n";

/// Each kernel's mangled name, with the kind, size and offset of each of its parameters.
pub fn parameters(header: &str) -> BTreeMap<&str, Vec<&str>> {
    let mut kernels = BTreeMap::new();
    let mut lines = header.lines().map(str::trim).peekable();
    while let Some(line) = lines.next() {
        if let Some(name) = line.strip_prefix("//--- ") {
            let rows = std::iter::from_fn(|| lines.next_if(|line| line.starts_with('{')));
            kernels.insert(name, rows.collect());
        }
    }
    kernels
}

/// From `start` to the next `end`, with both.
fn part<'a>(text: &'a [u8], start: &str, end: &str) -> Option<&'a [u8]> {
    let rest = &text[text.find(start)?..];
    Some(&rest[..start.len() + rest[start.len()..].find(end)? + end.len()])
}

/// Each description, with its kernel's mangled name.
fn descriptions(header: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    header.find_iter(DESCRIPTION).filter_map(|at| {
        let description = part(&header[at..], DESCRIPTION, END_OF_STRUCT)?;
        let name = description.split_once_str("getName() { return \"")?.1.split_once_str("\"")?.0;
        Some((name.to_str().ok()?, description))
    })
}

/// Those after the head come with the number of their first line, and open and close their own namespaces.
pub struct Parts<'a> {
    /// Includes and macros.
    pub head: &'a [u8],
    /// Of the classes that name kernels.
    pub declarations: (usize, Vec<u8>),
    /// The variable whose constructor registers the device globals.
    pub registrar: Option<(usize, Vec<u8>)>,
    pub descriptions: (usize, Vec<u8>),
}

/// `None` if it has anything else, as it does for a free function's kernel.
pub fn parts(header: &[u8]) -> Option<Parts<'_>> {
    const TABLES: &str = "// names of all kernels defined in the corresponding source\n";
    const CLOSING: &[u8] = b"}}}\n";
    let declarations = header.find(DECLARATIONS)?;
    let opening = declarations + header[declarations..].find(OPENING)?;
    let tables = opening + header[opening..].find(TABLES)?;
    let line = |at: usize| header[..at].find_iter("\n").count() + 1;
    let has_more =
        ["#include", "FreeFunctionInfoData"].iter().any(|word| header[declarations..].contains_str(word));
    let has_registrar = !header[opening + OPENING.len()..tables].trim().is_empty();
    (!has_more).then(|| Parts {
        head: &header[..declarations],
        declarations: (line(declarations), header[declarations..=opening].to_vec()),
        registrar: has_registrar.then(|| (line(opening), [&header[opening..tables], CLOSING].concat())),
        descriptions: (line(tables), [OPENING.replace('\n', " ").as_bytes(), &header[tables..]].concat()),
    })
}

/// `base`, followed by the kernels that only other targets' headers describe. `None` if one has an unknown form.
pub fn merged(base: &[u8], others: &[Vec<u8>]) -> Option<Vec<u8>> {
    let (mut text, mut known) =
        (base.to_vec(), HashSet::<&str>::from_iter(descriptions(base).map(|it| it.0)));
    for (number, other) in others.iter().enumerate() {
        let added = Vec::from_iter(descriptions(other).filter(|(name, _)| known.insert(name)).map(|it| it.1));
        if added.is_empty() {
            continue;
        }
        if !text.contains_str(DECLARATIONS) {
            text.extend(other.split_once_str(DECLARATIONS)?.0);
        }
        text.extend(part(other, DECLARATIONS, OPENING)?);
        let own = [part(other, SIGNATURES, END_OF_STRUCT)?, &added.concat()].concat();
        text.extend(own.replace("kernel_signatures[", format!("kernel_signatures_{number}[")));
        text.extend(b"} // namespace detail\n} // namespace _V1\n} // namespace sycl\n");
    }
    Some(text)
}

/// Gives kernels the names that `rename` does. The host finds an unnamed kernel's description by its old name,
/// which another source may have too, so `tag` keeps the linker from taking that source's.
pub fn with_kernels_renamed(header: &[u8], tag: &str, rename: impl Fn(&str) -> String) -> Vec<u8> {
    let (mut text, mut rest) = (Vec::new(), header);
    for (name, description) in descriptions(header) {
        let (before, after) = rest.split_once_str(description).expect("they come in order");
        let renamed = rename(name);
        text.extend(before);
        text.extend(match renamed == name {
            true => description.to_vec(),
            false => description.replace(format!("\"{name}\""), format!("\"{renamed}\"")).replace(
                "__SYCL_DLL_LOCAL\n",
                format!("__SYCL_DLL_LOCAL __attribute__((abi_tag(\"{tag}\")))\n"),
            ),
        });
        rest = after;
    }
    [&text, rest].concat()
}

/// A kernel's name that is declared in a function, as in `single_task<class Step>`, is declared by the header in
/// the namespace. So the host would take two functions' `Step` for one class, and launch one kernel for both.
///
/// This gives each such class `tag`, and also gives text for the footer, which refuses a real class of that name.
pub fn with_local_classes_tagged(header: &[u8], tag: &str) -> (Vec<u8>, String) {
    let Some(declarations) = part(header, DECLARATIONS, OPENING) else {
        return (header.to_vec(), String::new());
    };
    let named = descriptions(header)
        .filter(|(_, description)| !description[DESCRIPTION.len()..].starts_with(b"Data"));
    let kernels = Vec::from_iter(named.filter_map(|(name, _)| demangled(name)));
    let (mut tagged, mut checks, mut scope) = (Vec::new(), String::new(), Vec::new());
    for line in declarations.lines_with_terminator().map(|line| line.to_str_lossy()) {
        let mut words = line.split_whitespace();
        match Vec::from_iter(words.by_ref())[..] {
            [key @ ("class" | "struct" | "union"), declared] => {
                let name = declared.trim_end_matches(';');
                let path = [&scope[..], &[name.to_owned()]].concat().join("::");
                if !scope.iter().any(String::is_empty) && is_only_in_functions(name, &path, &kernels) {
                    tagged.extend(format!("{key} __attribute__((abi_tag(\"{tag}\"))) {declared}\n").bytes());
                    checks += &format!(
                        "static_assert(!__sycl_offload_is_defined<{key} ::{path}>(0), \"'{name}' names a kernel, and \
                         also a class that is defined later; give the kernel another name\");\n"
                    );
                    continue;
                }
            }
            ref words if words.last() == Some(&"{") => scope.extend(
                line.split('{')
                    .filter_map(|opening| Some(opening.split_once("namespace")?.1.trim().to_owned())),
            ),
            _ if line.starts_with('}') => {
                scope.truncate(scope.len().saturating_sub(line.matches('}').count()))
            }
            _ => {}
        }
        tagged.extend(line.bytes());
    }
    if !checks.is_empty() {
        checks.insert_str(0, IS_DEFINED);
    }
    (header.replacen(declarations, tagged, 1), checks)
}

const IS_DEFINED: &str = "
template <class __Class, unsigned long = sizeof(__Class)>
constexpr bool __sycl_offload_is_defined(int) { return true; }
template <class __Class> constexpr bool __sycl_offload_is_defined(long) { return false; }
";

/// Whether the kernels' demangled names have a class `name`, and never at the `path` where the header declares it.
fn is_only_in_functions(name: &str, path: &str, kernels: &[String]) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || "_:".contains(character);
    let mut mentions = kernels.iter().flat_map(|kernel| {
        kernel.match_indices(name).filter_map(|(at, _)| {
            let (before, after) = (&kernel[..at], &kernel[at + name.len()..]);
            let start = before.trim_end_matches(is_in_name).len();
            let is_class = !after.starts_with(is_in_name) && !after.starts_with(['(', '<', '[']);
            let is_whole = start == at || before.ends_with(':');
            (is_class && is_whole).then(|| &kernel[start..at + name.len()])
        })
    });
    let first = mentions.next();
    first.is_some() && first.into_iter().chain(mentions).all(|mention| mention != path)
}

/// Corrects how the front end spells classes and files.
pub fn repaired(header: &[u8]) -> Vec<u8> {
    let qualified = with_qualified_names(header);
    with_escaped_file_names(&qualified).unwrap_or(qualified)
}

/// The front end names a global class without `::`, but inside `sycl::detail`, where `kernel` or `access` is
/// SYCL's.
fn with_qualified_names(header: &[u8]) -> Vec<u8> {
    const START: &str = "template <> struct KernelInfo<";
    let declared = HashSet::<&[u8]>::from_iter(header.lines().filter_map(|line| {
        let (keyword, name) = line.strip_suffix(b";")?.split_once_str(" ")?;
        matches!(keyword, b"class" | b"struct" | b"union").then_some(name)
    }));
    let qualify = |line: &[u8]| match line.strip_prefix(START.as_bytes()) {
        Some(rest) if rest.strip_suffix(b"> {\n").is_some_and(|name| declared.contains(name)) => {
            [START.as_bytes(), b"::", rest].concat()
        }
        _ => line.to_vec(),
    };
    header.lines_with_terminator().flat_map(qualify).collect()
}

/// The front end puts a kernel's file name between quotes as it is.
fn with_escaped_file_names(header: &[u8]) -> Option<Vec<u8>> {
    const START: &str = "getFileName() {\n#ifndef NDEBUG\n    return \"";
    const END: &str = "\";\n#else";
    let mut parts = header.split_str(START);
    let mut escaped = parts.next()?.to_vec();
    for part in parts {
        let (name, rest) = part.split_once_str(END)?;
        let is_plain = |byte: u8| !b"\"\\\n".contains(&byte) && (byte.is_ascii() || name.is_utf8());
        let name = name
            .iter()
            .flat_map(|&byte| if is_plain(byte) { vec![byte] } else { format!("\\{byte:03o}").into_bytes() });
        escaped.extend(START.bytes().chain(name).chain(END.bytes()).chain(rest.iter().copied()));
    }
    Some(escaped)
}

/// Whether the functions above see every kernel that a header names by a type. Otherwise they would pass over
/// some in silence. A free function's kernel has no description.
pub fn has_known_form(header: &[u8]) -> bool {
    let text = header.to_str_lossy();
    let named = BTreeSet::from_iter(text.split('"').filter(|string| string.starts_with(TYPE_NAME)));
    let (described, parameters) =
        (BTreeSet::from_iter(descriptions(header).map(|(name, _)| name)), parameters(&text));
    named.is_empty()
        || part(header, DECLARATIONS, OPENING).is_some()
            && part(header, SIGNATURES, END_OF_STRUCT).is_some()
            && named.iter().all(|name| described.contains(name) && parameters.contains_key(name))
}
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_in_another_form_is_not_taken_for_one_without_kernels() {
        let header = format!(
            "{DECLARATIONS}{OPENING}{SIGNATURES} = {{\n//--- _ZTS1A{END_OF_STRUCT}{DESCRIPTION}<A> {{ getName() {{ return \"_ZTS1A\"; }}{END_OF_STRUCT}"
        );
        assert!(has_known_form(header.as_bytes()) && has_known_form(b"// Nothing to describe.\n"));
        for (old, new) in
            [("//--- ", "// "), ("getName", "name"), ("KernelInfo", "Kernel"), ("kernel_signatures", "rows")]
        {
            assert!(!has_known_form(header.replace(old, new).as_bytes()), "{old}");
        }
    }

    #[test]
    fn rows_belong_to_the_kernel_above_them() {
        let header = "= {\n  //--- _ZTS1A\n  { p, 8, 0 },\n\n  //--- _ZTS1B\n\n  { invalid },\n};";
        let expected = [("_ZTS1A", vec!["{ p, 8, 0 },"]), ("_ZTS1B", vec![])];
        assert_eq!(parameters(header), expected.into());
    }
}

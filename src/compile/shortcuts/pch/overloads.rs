//! Finds functions that a source adds to the libraries' namespaces. C++ gives a program no defined
//! meaning if they change a template that has been used before, but it would have one in a plain compile.

use crate::compile::includes::lexer::Spliced;

/// Clang instantiates function templates at the end of a source, where argument-dependent lookup sees
/// such a function. A precompiled header has instantiated its own before. Specializations of class
/// templates, such as `std::hash`, do not count.
pub fn adds_library_function(text: &[u8]) -> bool {
    let text = Spliced::new(text);
    // For each open brace, whether it is a library's namespace.
    let mut scopes: Vec<bool> = Vec::new();
    let (mut namespace, mut previous, mut is_directive, mut is_class): (Option<bool>, &[u8], _, _) =
        (None, b"", false, false);
    for token in text.tokens() {
        is_directive = token.starts_directive() || is_directive && !token.starts_line;
        let is_inside = scopes.last() == Some(&true);
        match token.text {
            _ if is_directive => {}
            b"namespace" => namespace = Some(is_inside),
            b"std" | b"sycl" | b"cl" | b"oneapi" | b"__gnu_cxx" if previous == b"namespace" => {
                namespace = Some(true)
            }
            b"{" => scopes.push(namespace.take().unwrap_or(is_inside && previous.starts_with(b"\""))),
            b"}" => _ = scopes.pop(),
            b";" => (namespace, is_class) = (None, false),
            // Not among a template's parameters.
            b"struct" | b"class" if !matches!(previous, b"<" | b",") => is_class = true,
            b"(" if is_inside && !is_class => return true,
            _ => {}
        }
        previous = token.text;
    }
    false
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_functions_in_a_librarys_namespace_count() {
        for (text, expected) in [
            ("namespace std { bool operator<(A, A); }", true),
            ("namespace sycl::ext { namespace more { template <class T> void swap(T &, T &) {} } }", true),
            ("namespace std { template <> struct hash<A> { int operator()(A); }; } int f();", false),
            ("using namespace sycl; int f() { return g(); }", false),
            ("namespace mine { int f(); }\n#define M namespace std { f();", false),
        ] {
            assert_eq!(super::adds_library_function(text.as_bytes()), expected, "{text}");
        }
    }
}

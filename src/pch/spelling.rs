//! Finds symbols whose names may depend on a precompiled header.
//!
//! A template's signature may hold an expression such as `std::is_integral<T>::value`. Clang mangles that
//! with the qualifiers of the first equal expression that it met, and it meets a precompiled header's
//! in another order. So the host could ask for a kernel by a name that the device did not give it.

use bstr::ByteSlice;
use object::{Object, ObjectSymbol};

use crate::formats::bitcode;
use crate::includes::lexer::Spliced;

/// Every source that uses one of these libraries' templates defines it too, so any name will do.
const LIBRARIES: [&str; 5] = ["4sycl", "St", "Sa", "6oneapi", "9__gnu_cxx"];

/// The names that follow the mangling's `sr`, if the last one has template arguments, and the text from those on.
fn qualified_template(mut text: &[u8]) -> Option<(&[u8], &[u8])> {
    loop {
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (name, rest) = text[digits..].split_at_checked(text[..digits].to_str().ok()?.parse().ok()?)?;
        if rest.starts_with(b"I") {
            return Some((name, rest));
        }
        text = rest;
    }
}

/// The class templates in a symbol whose qualifiers are as some text spelt them.
pub fn spelt_templates(symbol: &[u8]) -> impl Iterator<Item = &[u8]> {
    symbol.find_iter("sr").filter_map(|at| Some(qualified_template(&symbol[at + 2..])?.0))
}

/// A symbol's name without those qualifiers.
pub fn without_qualifiers(symbol: &str) -> String {
    let parts = symbol.split("sr").enumerate().map(|(at, part)| match qualified_template(part.as_bytes()) {
        Some((name, rest)) if at > 0 => format!("{}{}{}", name.len(), name.as_bstr(), rest.as_bstr()),
        _ => part.to_owned(),
    });
    Vec::from_iter(parts).join("sr")
}

fn is_librarys(symbol: &[u8]) -> bool {
    let name = symbol.strip_prefix(b"_Z").unwrap_or_default().trim_start_with(|code| "ZNKVRO".contains(code));
    LIBRARIES.iter().any(|start| name.starts_with_str(start))
}

/// The symbols of an object or of bitcode on whose names another compile must agree.
pub fn shared_symbols(code: &[u8], instantiates_explicitly: bool) -> Vec<&[u8]> {
    if let Ok(object) = object::File::parse(code) {
        let symbols = object.symbols().filter_map(|symbol| Some((symbol.name_bytes().ok()?, symbol)));
        let is_shared = |name, is_undefined| is_undefined || instantiates_explicitly && !is_librarys(name);
        return symbols
            .filter(|(name, it)| is_shared(name, it.is_undefined()))
            .map(|(name, _)| name)
            .collect();
    }
    let names = bitcode::symbol_names(code);
    let starts = Vec::from_iter(names.find_iter("_Z").chain([names.len()]));
    starts.windows(2).map(|pair| &names[pair[0]..pair[1]]).filter(|name| !is_librarys(name)).collect()
}

pub fn has_explicit_instantiation(text: &[u8]) -> bool {
    let text = Spliced::new(text);
    let tokens = Vec::from_iter(text.tokens().map(|token| token.text));
    tokens
        .windows(3)
        .any(|three| three[1] == b"template" && three[2] != b"<" && !matches!(three[0], b"." | b":" | b">"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_templates_qualifiers_are_found_and_dropped() {
        let spelt =
            |qualifiers| format!("_Z4usrxIfENSt9enable_ifIXntsr{qualifiers}7is_voidIT_EE5valueEvE4typeEv");
        assert_eq!(Vec::from_iter(spelt_templates(spelt("3std").as_bytes())), [b"is_void"]);
        assert_eq!(without_qualifiers(&spelt("4sycl3ext")), spelt(""));
        assert_eq!(spelt_templates(b"_Z1fIfENSt9enable_ifIXsr3stdE9is_void_vIT_EEvE4typeEv").count(), 0);
    }

    #[test]
    fn only_an_instantiation_counts() {
        assert!(has_explicit_instantiation(b"int i; template void f<int>();"));
        assert!(!has_explicit_instantiation(b"; template <class T> void f(T t) { t.template g<1>(); }"));
    }
}

//! Kernels' symbols, and how a message shows a symbol.

/// Starts the name of a type, and so of most kernels.
pub const TYPE_NAME: &str = "_ZTS";
/// Is part of the name of a free function's kernel.
pub const FREE_FUNCTION_KERNEL: &str = "__sycl_kernel_";
/// Starts a private kernel's name once it has its source's unique prefix, whose digits follow. That reads
/// as a vendor's qualifier, so tools still demangle it.
pub const WITH_PREFIX: &str = "_ZTSU19uid";
pub const PREFIX_DIGITS: usize = 16;

pub fn is_kernel(symbol: &str) -> bool {
    symbol.starts_with(TYPE_NAME) || symbol.contains(FREE_FUNCTION_KERNEL)
}

/// `None` for a symbol that is not a C++ name, or that the demangler cannot read.
pub fn demangled(symbol: &str) -> Option<String> {
    cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok()
}

/// A symbol as the user wrote it. A kernel is named by its type.
pub fn demangle(symbol: &str) -> String {
    let mangled = match symbol.strip_prefix(WITH_PREFIX).and_then(|rest| rest.get(PREFIX_DIGITS..)) {
        Some(without_unique_prefix) => format!("{TYPE_NAME}{without_unique_prefix}"),
        None => symbol.replacen(FREE_FUNCTION_KERNEL, "", usize::from(!symbol.starts_with("_Z"))),
    };
    let readable = demangled(&mangled).unwrap_or(mangled);
    readable.trim_start_matches("typeinfo name for ").replace("sycl::_V1::", "sycl::")
}

/// The same for a message. A library's templates can make a name pages long, so their arguments may be left out.
pub fn briefly(symbol: &str) -> String {
    const LONGEST: usize = 120;
    let name = demangle(symbol);
    let down_to = |deepest: usize| {
        let (mut text, mut depth) = (String::new(), 0_usize);
        for character in name.chars() {
            depth = depth.saturating_sub(usize::from(">)".contains(character)));
            text.extend((depth <= deepest).then_some(character));
            if "<(".contains(character) {
                text += if depth == deepest { "..." } else { "" };
                depth += 1;
            }
        }
        text
    };
    let mut texts = [name.clone()].into_iter().chain((0..3).rev().map(down_to));
    texts.find(|text| text.len() <= LONGEST).unwrap_or_else(|| format!("{:.LONGEST$}...", down_to(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_shown_as_written() {
        assert_eq!(demangle("_Z5scalei"), "scale(int)");
        assert_eq!(demangle("_ZTS4Step"), "Step");
        assert_eq!(demangle("plain"), "plain");
    }

    #[test]
    fn a_long_name_loses_its_inner_arguments() {
        let long = "x".repeat(200);
        assert_eq!(briefly(&format!("_ZTS5OuterI5InnerI200{long}ELi4EE")), "Outer<Inner<...>, 4>");
        assert_eq!(briefly(&format!("_ZTS200{long}")).len(), 123);
    }
}

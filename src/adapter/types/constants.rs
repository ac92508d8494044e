//! Declares the constants of a C header.

/// Makes a module for each prefix of the header's names. Only the fixtures use the prefix: they expand the
/// same lists with a macro of their own, to compare them with the headers. After `as` comes the header's
/// spelling, where it differs from ours.
macro_rules! constants {
    ($($module:ident: $prefix:literal { $($name:ident $(as $own:ident)? = $value:expr,)* })*) => {
        $(pub mod $module {
            $(pub const $name: u32 = $value;)*
        })*
    };
}

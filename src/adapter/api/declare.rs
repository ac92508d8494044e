//! Declares the handles, functions and structs of a C header. The fixtures read the same lists with macros of
//! their own, to compare them with the headers.

/// A handle is null, which the driver checks for, or names a live object: only the driver makes one, and the
/// functions that destroy its object are unsafe.
macro_rules! handles {
    ($($name:ident)*) => {$(
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq)]
        pub struct $name(pub(super) $crate::types::Native);

        impl From<$name> for $crate::types::Native {
            fn from(handle: $name) -> Self {
                handle.0
            }
        }
    )*};
}

/// Each function is looked up on its first call, so with an older driver only the calls that it lacks fail.
/// One that both vendors have is followed by CUDA's name and HIP's.
macro_rules! functions {
    ($qualifier:tt $($name:ident $parameters:tt $(= $cuda:ident | $hip:ident)?;)*) => {
        $(functions!(@name $qualifier $name $parameters $($cuda $hip)?);)*
    };
    (@name $qualifier:tt $name:ident $parameters:tt) => {
        functions!(@one $qualifier $name $parameters stringify!($name));
    };
    (@name $qualifier:tt $name:ident $parameters:tt $cuda:ident $hip:ident) => {
        functions!(@one $qualifier $name $parameters own_name!($cuda, $hip));
    };
    (@one [$($unsafe:tt)?] $name:ident($($parameter:ident: $type:ty),*) $symbol:expr) => {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        pub $($unsafe)? fn $name($($parameter: $type),*) -> $crate::types::Result {
            type Pointer = unsafe extern "C" fn($($type),*) -> u32;
            static FUNCTION: std::sync::LazyLock<Option<Pointer>> = std::sync::LazyLock::new(|| {
                let found = $crate::api::library::find($symbol)?;
                // SAFETY: the declaration is that of the vendor's header.
                Some(unsafe { std::mem::transmute::<std::ptr::NonNull<std::ffi::c_void>, Pointer>(found) })
            });
            let code = match (*FUNCTION, $crate::api::library::answer_if_closed($symbol)) {
                (_, Some(code)) => code,
                // SAFETY: a safe function takes only numbers that the driver checks, references and live
                // handles. For the others the caller answers.
                (Some(function), _) => unsafe { function($($parameter),*) },
                (None, _) => $crate::api::NOT_SUPPORTED,
            };
            match code {
                0 => Ok(()),
                code => Err($crate::types::Error::Driver { call: $symbol, code }),
            }
        }
    };
}

/// Fields have the header's names. One that begins with an underscore stands for those that we leave zero.
macro_rules! structs {
    ($($name:ident = $($own:ident)|+ { $($field:ident: $type:ty,)* })*) => {$(
        #[repr(C)]
        #[allow(non_snake_case)]
        pub struct $name {
            $(pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is made of numbers.
                unsafe { std::mem::zeroed() }
            }
        }
    )*};
}

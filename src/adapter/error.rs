//! What can go wrong, in terms of neither C interface.

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// A call into `libcuda` failed with this code.
    Cuda {
        call: &'static str,
        code: u32,
    },
    /// A request that cannot be met, for a reason that the runtime has no code for.
    Refused(String),
    /// One of the two above, whose message has been handed over.
    Explained,
    /// The machine has no `libcuda.so.1`.
    NoDriver,
    Unsupported,
    UnknownQuery,
    InvalidValue,
    InvalidSize,
    NullHandle,
    NullPointer,
    /// The device is not one of those that the object was made for.
    WrongDevice,
    /// The graph is finalized and should not be, or the reverse.
    WrongState,
    NoBinary,
    BuildFailed,
    NoSuchKernel,
    NoSuchGlobal,
    NoProfiling,
    WorkDimensions,
    WorkGroupSize,
    TooManyWorkGroups,
    TooManyRegisters,
}

pub fn ensure(condition: bool, otherwise: Error) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

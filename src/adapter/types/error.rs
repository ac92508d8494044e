//! What can go wrong, in terms of neither C interface.

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// A call into the GPU's driver failed with this code, which only the back end can interpret.
    Driver {
        call: &'static str,
        code: u32,
    },
    /// A request that cannot be met, for a reason that the runtime has no code for.
    Refused(String),
    /// One of the two above, after the runtime has been given its message.
    Explained,
    /// The machine does not have the driver's library.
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

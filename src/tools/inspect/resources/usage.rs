//! What one kernel takes.

use std::fmt;

use serde::Serialize;

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Resources {
    /// Its symbol.
    pub kernel: String,
    pub target: String,
    /// For each work-item. On AMD these are the vector registers.
    pub registers: u64,
    pub scalar_registers: Option<u64>,
    /// `None` if they are not known.
    pub spills: Option<Spills>,
    /// For each work-item: its stack, with the spills.
    pub scratch_bytes: u64,
    /// For each work-group, without what a launch adds.
    pub local_bytes: u64,
}

/// The vendors count in different units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Spills {
    Bytes { stored_bytes: u64, loaded_bytes: u64 },
    Registers { vector_registers: u64, scalar_registers: u64 },
}

impl fmt::Display for Spills {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Bytes { stored_bytes: 0, loaded_bytes: 0 }
            | Self::Registers { vector_registers: 0, scalar_registers: 0 } => write!(f, "none"),
            Self::Bytes { stored_bytes, loaded_bytes } => {
                write!(f, "{stored_bytes} B stored, {loaded_bytes} B loaded")
            }
            Self::Registers { vector_registers, scalar_registers } => {
                write!(f, "{vector_registers} vector, {scalar_registers} scalar")
            }
        }
    }
}

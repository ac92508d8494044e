//! The ways in which a compile does less than stock's. `docs/front-end.md` says why each is right.

pub mod front_end;
mod host_only;
pub mod pch;
pub mod share;
mod snapshot;
pub mod verify;

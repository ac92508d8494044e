//! The functions through which the loader asks for our tables. The library exports no others.
//!
//! `tables.rs` lists their contents. The loader reaches a function through its own copy of a table, or
//! through [`DISPATCH`], which is all the tables end to end.

use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use super::abi::{release, retain};
use super::entry::Entry;
use super::names::result_error::{UNSUPPORTED_FEATURE, UNSUPPORTED_VERSION};
use super::status::Status;
use super::{
    commands, context, device, device_info, event, graph, kernel, memory, platform, pool, program, queue,
    virtual_memory,
};
use crate::model::virtual_memory::PhysicalMemory;
use crate::model::{Buffer, Context, Event, Graph, Kernel, Program, Queue};
use crate::types::{DISPATCH, Result};

/// A C caller cleans up its own arguments, so this can stand in for a function with any parameters.
extern "C" fn unsupported() -> Status {
    UNSUPPORTED_FEATURE
}

/// For a call with nothing to do: a hint that we have no use for, a reference to something that
/// lasts as long as the process, a logger when we log nothing, a flush when we hold nothing back.
fn ignore(_object: usize) -> Result {
    Ok(())
}

/// A table has a length, and the functions that we implement, each at its position.
macro_rules! tables {
    ($($export:ident[$length:literal] { $($position:literal $name:ident: $function:expr,)* })*) => {
        static TABLES: LazyLock<Vec<(&str, Vec<usize>)>> = LazyLock::new(|| {
            let table = |length, implemented: &[(usize, usize)]| {
                let mut table = vec![unsupported as *const () as usize; length];
                for &(position, function) in implemented {
                    table[position] = function;
                }
                table
            };
            vec![$((stringify!($export), table($length, &[$(($position, $function.address())),*]))),*]
        });

        $(/// # Safety
        ///
        /// `out` must be null or have room for the table.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $export(version: u32, out: *mut usize) -> Status {
            let Some(table) = table(stringify!($export), version) else { return UNSUPPORTED_VERSION };
            if !out.is_null() {
                // SAFETY: the caller answers for the room.
                unsafe { out.copy_from_nonoverlapping(table.as_ptr(), table.len()) };
            }
            0
        })*
    };
}

fn table(name: &str, version: u32) -> Option<&'static [usize]> {
    let functions = TABLES.iter().flat_map(|(_, table)| table);
    for (slot, &function) in DISPATCH.iter().zip(functions) {
        slot.store(function, Ordering::Relaxed);
    }
    if version != platform::API_VERSION {
        return None;
    }
    TABLES.iter().find(|(export, _)| *export == name).map(|(_, table)| &table[..])
}

include!("tables.rs");

#[test]
fn the_tables_fill_the_dispatch_table() {
    assert_eq!(TABLES.iter().map(|(_, table)| table.len()).sum::<usize>(), DISPATCH.len());
}

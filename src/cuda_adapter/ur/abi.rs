//! The runtime's pointers and structs, and the guard around every entry point.
//!
//! Rust code can make none of the pointer types, so each one came from the runtime, which vouches
//! for it during the call, and for the length that it passes beside it.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::{mem, ptr, slice};

use super::names::program_metadata_type;
use super::status::{self, Status};
use crate::error::{Error, Result, ensure};
use crate::object::{Object, Shared};

/// A function that can be called from C, by way of [`Entry::address`].
pub trait Entry<Parameters> {
    fn address(self) -> usize;
}

fn guarded(call: impl FnOnce() -> Result) -> Status {
    let run = AssertUnwindSafe(|| call().map_or_else(status::of, |()| 0));
    catch_unwind(run).unwrap_or_else(|_| status::of(Error::Refused("a bug in the CUDA adapter".into())))
}

macro_rules! entries {
    () => {};
    ($first:ident $($rest:ident)*) => {
        entries!($($rest)*);
        entries!(@ $first $($rest)*);
    };
    (@ $($type:ident)*) => {
        impl<Function: Fn($($type),*) -> Result + Copy, $($type),*> Entry<($($type,)*)> for Function {
            fn address(self) -> usize {
                #[allow(non_snake_case)]
                extern "C" fn call<Function: Fn($($type),*) -> Result, $($type),*>($($type: $type),*) -> Status {
                    const { assert!(size_of::<Function>() == 0) };
                    // A function's own type has no bytes, and `address` was given a value of it.
                    let function: Function = unsafe { mem::zeroed() };
                    guarded(|| function($($type),*))
                }
                call::<Function, $($type),*> as *const () as usize
            }
        }
    };
}
entries!(A B C D E F G H I J K L M N);

#[repr(transparent)]
pub struct Handle<T>(*const Object<T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Handle<T> {
    pub fn optional(self) -> Option<Shared<T>> {
        (!self.0.is_null()).then(|| unsafe {
            Arc::increment_strong_count(self.0);
            Arc::from_raw(self.0)
        })
    }

    pub fn get(self) -> Result<Shared<T>> {
        self.optional().ok_or(Error::NullHandle)
    }

    pub fn references(self) -> Result<u32> {
        Ok(Arc::strong_count(&self.get()?) as u32 - 1)
    }
}

pub fn retain<T>(handle: Handle<T>) -> Result {
    handle.get().map(mem::forget)
}

pub fn release<T>(handle: Handle<T>) -> Result {
    ensure(!handle.0.is_null(), Error::NullHandle).map(|()| unsafe { Arc::decrement_strong_count(handle.0) })
}

/// The value of an object's handle, which carries no reference.
pub fn handle<T>(object: &Shared<T>) -> usize {
    Arc::as_ptr(object) as usize
}

/// A pointer to one value or to an array, or null.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T> In<T> {
    pub fn optional(&self) -> Option<&T> {
        unsafe { self.0.as_ref() }
    }

    pub fn list(&self, length: impl TryInto<usize>) -> Result<&[T]> {
        match length.try_into().map_err(|_| Error::InvalidSize)? {
            0 => Ok(&[]),
            _ if self.0.is_null() => Err(Error::NullPointer),
            length => Ok(unsafe { slice::from_raw_parts(self.0, length) }),
        }
    }
}

impl<T> In<Handle<T>> {
    pub fn objects(&self, count: u32) -> Result<Vec<Shared<T>>> {
        self.list(count)?.iter().map(|handle| handle.get()).collect()
    }
}

impl In<c_char> {
    /// Null reads as empty.
    pub fn text(&self) -> &CStr {
        if self.0.is_null() { c"" } else { unsafe { CStr::from_ptr(self.0) } }
    }
}

/// Room for one value or for an array, or null if the runtime does not want it.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn put(&self, value: T) -> Result {
        self.put_all(&[value])
    }

    pub fn put_all(&self, values: &[T]) -> Result {
        if self.is_wanted() {
            unsafe { ptr::copy_nonoverlapping(values.as_ptr(), self.0, values.len()) };
        }
        Ok(())
    }
}

impl<T> Out<Handle<T>> {
    /// Hands our reference over to the runtime.
    pub fn give(&self, object: Shared<T>) -> Result {
        if self.is_wanted() { self.put(Handle(Arc::into_raw(object))) } else { Ok(()) }
    }
}

impl Out<u8> {
    /// Where the runtime has filled the room with `count` pointers to more room.
    pub fn pointers(&self, count: usize) -> &[Out<u8>] {
        if self.is_wanted() { unsafe { slice::from_raw_parts(self.0.cast(), count) } } else { &[] }
    }
}

/// The answer to an info query.
pub struct Answer(Vec<u8>);

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl From<$type> for Answer {
            fn from(number: $type) -> Self {
                Self(number.to_ne_bytes().into())
            }
        }
    )*};
}
numbers!(u8, u32, u64, usize);

impl From<bool> for Answer {
    fn from(truth: bool) -> Self {
        u8::from(truth).into()
    }
}

impl From<&str> for Answer {
    fn from(text: &str) -> Self {
        Self::list(text.bytes().chain([0]))
    }
}

impl<T> From<&Shared<T>> for Answer {
    fn from(object: &Shared<T>) -> Self {
        handle(object).into()
    }
}

impl Answer {
    pub const EMPTY: Self = Self(Vec::new());

    pub fn list(items: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self(items.into_iter().flat_map(|item| item.into().0).collect())
    }

    pub fn send(self, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
        ensure(!value.is_wanted() || room >= self.0.len(), Error::InvalidSize)?;
        value.put_all(&self.0)?;
        size.put(self.0.len())
    }
}

/// A struct that begins with a type and a pointer to extensions, none of which we need.
#[repr(C)]
pub struct Described<T> {
    _type: u32,
    _next: usize,
    pub fields: T,
}

impl<T: Copy + Default> In<Described<T>> {
    pub fn or_default(&self) -> T {
        self.optional().map(|described| described.fields).unwrap_or_default()
    }
}

/// A count and a pointer, as the fields of a struct.
#[repr(C)]
pub struct Counted<T> {
    count: u32,
    items: In<T>,
}

impl<T> Counted<T> {
    pub fn items(&self) -> Result<&[T]> {
        self.items.list(self.count)
    }
}

/// `ur_program_metadata_t`
#[repr(C)]
pub struct MetadataEntry {
    pub key: In<c_char>,
    kind: u32,
    size: usize,
    value: [u8; 8],
}

impl MetadataEntry {
    pub fn value(&self) -> &[u8] {
        /// The runtime leaves the length in bits before a property's bytes.
        const PREFIX: usize = 8;
        let pointer = usize::from_ne_bytes(self.value) as *const u8;
        match self.kind {
            program_metadata_type::UINT32 | program_metadata_type::UINT64 => &self.value[..4],
            _ if pointer.is_null() || self.size < PREFIX => &[],
            _ => unsafe { slice::from_raw_parts(pointer.add(PREFIX), self.size - PREFIX) },
        }
    }
}

/// `ur_kernel_launch_property_t`
#[repr(C)]
pub struct LaunchProperty {
    pub id: u32,
    value: LaunchValue,
}

#[repr(C)]
union LaunchValue {
    flag: u32,
    size: usize,
    _cluster: [u32; 3],
}

/// Its `id` tells which of these to call.
impl LaunchProperty {
    pub fn flag(&self) -> bool {
        unsafe { self.value.flag != 0 }
    }

    pub fn size(&self) -> usize {
        unsafe { self.value.size }
    }
}

/// `ur_rect_offset_t` and `ur_rect_region_t`, which are passed by value.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Triple(pub [usize; 3]);

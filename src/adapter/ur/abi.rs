//! The runtime's pointers and lengths, as the parameters of entry points.
//!
//! Rust code can make none of these types, so each value came from the runtime and is good for `'a`, the
//! call. A length has a type of its own too, which says what it measures. An entry point must declare
//! them so that, by `ur_api.h`, each length covers every pointer of that kind in the same call.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::sync::Arc;
use std::{mem, ptr, slice};

use crate::types::{Address, Error, Object, Result, Shared, Span, ensure};

type Call<'a> = PhantomData<&'a ()>;

/// Null, or what `Arc::into_raw` gave for an object that the runtime has not released.
#[repr(transparent)]
pub struct Handle<'a, T>(*const Object<T>, Call<'a>);

impl<T> Clone for Handle<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<'_, T> {}

impl<'a, T: 'a> Handle<'a, T> {
    pub fn optional(self) -> Option<&'a Object<T>> {
        // SAFETY: the runtime keeps its reference during the call.
        unsafe { self.0.as_ref() }
    }

    pub fn get(self) -> Result<&'a Object<T>> {
        self.optional().ok_or(Error::NullHandle)
    }

    /// A reference that may outlast the call.
    pub fn shared(self) -> Result<Shared<T>> {
        ensure(!self.0.is_null(), Error::NullHandle)?;
        // SAFETY: the pointer is that of a live `Arc`, and the new one gets a count of its own.
        unsafe {
            Arc::increment_strong_count(self.0);
            Ok(Arc::from_raw(self.0))
        }
    }

    pub fn references(self) -> Result<u32> {
        Ok(Arc::strong_count(&self.shared()?) as u32 - 1)
    }
}

/// A handle whose reference the runtime gives up with this call.
#[repr(transparent)]
pub struct Released<T>(*const Object<T>);

pub fn retain<T>(handle: Handle<T>) -> Result {
    mem::forget(handle.shared()?);
    Ok(())
}

pub fn release<T>(handle: Released<T>) -> Result {
    ensure(!handle.0.is_null(), Error::NullHandle)?;
    // SAFETY: the count is ours now, and the value that stood for it is consumed.
    unsafe { Arc::decrement_strong_count(handle.0) };
    Ok(())
}

/// The value of an object's handle, which carries no reference.
pub fn handle<T>(object: &Shared<T>) -> usize {
    Arc::as_ptr(object) as usize
}

/// The number of items in each [`Array<T>`] and [`OutArray<T>`] of the call.
#[repr(transparent)]
pub struct Count<'a, T, Number = u32>(Number, PhantomData<&'a T>);

/// A count of bytes that the adapter itself reads or writes.
pub type Length<'a> = Count<'a, u8, usize>;

impl<T, Number: Copy> Clone for Count<'_, T, Number> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, Number: Copy> Copy for Count<'_, T, Number> {}

impl<T, Number: TryInto<usize>> Count<'_, T, Number> {
    pub fn get(self) -> usize {
        self.0.try_into().unwrap_or_default()
    }
}

#[repr(transparent)]
pub struct Array<'a, T>(*const T, Call<'a>);

impl<'a, T> Array<'a, T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn get(&self, count: Count<'a, T, impl TryInto<usize>>) -> Result<&'a [T]> {
        // SAFETY: the count came with the array.
        unsafe { self.first(count.get()) }
    }

    /// # Safety
    ///
    /// Unless the array is null, it must have that many items.
    pub unsafe fn first(&self, count: usize) -> Result<&'a [T]> {
        if count == 0 {
            return Ok(&[]);
        }
        ensure(!self.is_null(), Error::NullPointer)?;
        // SAFETY: the caller answers for the count, and the runtime for the pointer.
        Ok(unsafe { slice::from_raw_parts(self.0, count) })
    }
}

pub type Handles<'a, T> = Array<'a, Handle<'a, T>>;
pub type HandleCount<'a, T> = Count<'a, Handle<'a, T>>;

impl<'a, T> Handles<'a, T> {
    #[inline]
    pub fn objects(&self, count: HandleCount<'a, T>) -> Result<Vec<&'a Object<T>>> {
        let mut objects = Vec::new();
        for handle in self.get(count)? {
            objects.push(handle.get()?);
        }
        Ok(objects)
    }

    pub fn shared(&self, count: HandleCount<'a, T>) -> Result<Vec<Shared<T>>> {
        self.get(count)?.iter().map(|handle| handle.shared()).collect()
    }
}

#[repr(transparent)]
pub struct Text<'a>(*const c_char, Call<'a>);

impl<'a> Text<'a> {
    /// Null reads as empty.
    pub fn get(&self) -> &'a CStr {
        // SAFETY: the runtime's strings end with a NUL.
        if self.0.is_null() { c"" } else { unsafe { CStr::from_ptr(self.0) } }
    }
}

/// Room for one value, or null if the runtime does not want it.
#[repr(transparent)]
pub struct Out<'a, T>(*mut T, Call<'a>);

impl<T: Copy> Out<'_, T> {
    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn put(self, value: T) -> Result {
        if self.is_wanted() {
            // SAFETY: the runtime gave the room for this.
            unsafe { self.0.write(value) };
        }
        Ok(())
    }
}

pub type HandleOut<'a, T> = Out<'a, Handle<'a, T>>;

impl<T> HandleOut<'_, T> {
    /// Hands our reference over to the runtime.
    pub fn give(self, object: Shared<T>) -> Result {
        if self.is_wanted() { self.put(Handle(Arc::into_raw(object), PhantomData)) } else { Ok(()) }
    }
}

/// Room for an array, or null if the runtime does not want it.
#[repr(transparent)]
pub struct OutArray<'a, T>(*mut T, Call<'a>);

impl<'a, T: Copy> OutArray<'a, T> {
    pub fn put(self, room: Count<'a, T, impl TryInto<usize>>, values: &[T]) -> Result {
        if !self.0.is_null() {
            ensure(values.len() <= room.get(), Error::InvalidSize)?;
            // SAFETY: they fit, and the runtime's room is none of our memory.
            unsafe { ptr::copy_nonoverlapping(values.as_ptr(), self.0, values.len()) };
        }
        Ok(())
    }

    pub fn as_ptr(&self) -> *mut T {
        self.0
    }
}

/// The program's memory on the host or on a GPU, which it keeps until the command has ended.
#[repr(transparent)]
pub struct Pointer<'a>(Address, Call<'a>);

/// The number of bytes behind each [`Pointer`] of the call.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Size<'a>(usize, Call<'a>);

impl Size<'_> {
    pub fn get(self) -> usize {
        self.0
    }
}

impl<'a> Pointer<'a> {
    pub fn span(self, size: Size<'a>) -> Span<'a> {
        // SAFETY: the size came with the pointer.
        unsafe { self.first(size.0) }
    }

    /// # Safety
    ///
    /// The command must have been given that many bytes.
    pub unsafe fn first(self, size: usize) -> Span<'a> {
        // SAFETY: the caller answers for the size, and the program for the memory.
        unsafe { Span::new(self.0, size) }
    }
}

/// What the runtime wants to have passed to its callback.
#[repr(transparent)]
pub struct CallbackData(usize);

//! The objects that the runtime holds handles to.

use std::ops::Deref;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// The addresses of all our functions, which `ur` fills in when it is loaded.
pub static DISPATCH: [AtomicUsize; 212] = [const { AtomicUsize::new(0) }; 212];

/// The loader finds the adapter of a handle through the handle's first word.
#[repr(C)]
pub struct Object<T> {
    dispatch: &'static AtomicUsize,
    value: T,
}

/// The runtime's references and ours share one count.
pub type Shared<T> = Arc<Object<T>>;

pub fn share<T>(value: T) -> Shared<T> {
    Arc::new(Object { dispatch: &DISPATCH[0], value })
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// A call that panicked has already been reported, and must not fail every later one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A value that is made on first use. A failure is not kept.
pub struct Lazy<T> {
    value: OnceLock<T>,
    making: Mutex<()>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { value: OnceLock::new(), making: Mutex::default() }
    }
}

impl<T> Lazy<T> {
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    #[inline]
    pub fn get_or_make<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        self.get().map_or_else(|| self.make(make), Ok)
    }

    #[cold]
    fn make<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        let _alone = lock(&self.making);
        match self.get() {
            Some(value) => Ok(value),
            None => make().map(|value| self.value.get_or_init(|| value)),
        }
    }
}

//! The objects that the runtime holds handles to.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

/// A handle of the GPU's driver, as the program sees it.
pub type Native = usize;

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

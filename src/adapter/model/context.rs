//! A set of devices. A context has nothing of its own in the back end, so all contexts share each GPU.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Device;
use crate::types::{Error, Result, Shared, ensure, lock};

pub struct Context {
    /// Unlike the context's address, it is never reused.
    pub id: u64,
    /// Not empty.
    pub devices: Vec<Shared<Device>>,
    at_end: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

impl Context {
    pub fn new(devices: Vec<Shared<Device>>) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        ensure(!devices.is_empty(), Error::InvalidSize)?;
        Ok(Self { id: NEXT.fetch_add(1, Ordering::Relaxed), devices, at_end: Mutex::default() })
    }

    pub fn require(&self, device: &Device) -> Result {
        ensure(self.devices.iter().any(|own| own.index() == device.index()), Error::WrongDevice)
    }

    /// For work that any device can do. It prefers a GPU in use, since starting another is costly.
    pub fn any_device(&self) -> &Shared<Device> {
        self.devices.iter().find(|device| device.gpu.is_in_use()).unwrap_or(&self.devices[0])
    }

    pub fn at_end(&self, action: impl FnOnce() + Send + 'static) {
        lock(&self.at_end).push(Box::new(action));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        for action in lock(&self.at_end).drain(..) {
            action();
        }
    }
}

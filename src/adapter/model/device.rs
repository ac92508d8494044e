//! A GPU, with the limits that every launch consults.

use std::env;
use std::io::{self, Write};
use std::sync::LazyLock;

use super::Pool;
use super::clock::Clock;
use crate::backend::{self, Gpu};
use crate::types::{Error, Lazy, Properties, Result, Shared, share};

pub struct Device {
    pub gpu: &'static Gpu,
    pub properties: Properties,
    pub clock: Clock,
    default_pool: Lazy<Shared<Pool>>,
}

impl Device {
    /// Empty where there is no driver, or where it does not start.
    pub fn all() -> &'static [Shared<Device>] {
        static ALL: LazyLock<Vec<Shared<Device>>> = LazyLock::new(|| match Device::discover() {
            Ok(devices) => devices,
            Err(error) => {
                say_why_there_is_no_gpu(&error);
                Vec::new()
            }
        });
        &ALL
    }

    fn discover() -> Result<Vec<Shared<Self>>> {
        Gpu::discover()?.iter().map(|gpu| Self::new(gpu).map(share)).collect()
    }

    fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self {
            gpu,
            properties: backend::properties(gpu)?,
            clock: Clock::new(gpu),
            default_pool: Lazy::default(),
        })
    }

    /// Its position in [`Device::all`].
    pub fn index(&self) -> usize {
        self.gpu.index
    }

    pub fn default_pool(&self) -> Result<&Shared<Pool>> {
        self.default_pool.get_or_make(|| Pool::default_of(self.gpu).map(share))
    }
}

/// Prints only when tracing is on, since the program may use another device. `doctor` reads this line.
fn say_why_there_is_no_gpu(error: &Error) {
    let reason = match error {
        Error::Driver { code, .. } => backend::describe_error(*code),
        Error::Refused(reason) => reason.clone(),
        _ => return,
    };
    if env::var_os("SYCL_UR_TRACE").is_some_and(|level| level != "0") {
        let _ = io::stderr().write_all(format!("{} adapter: no GPU: {reason}\n", backend::NAME).as_bytes());
    }
}

/// A slot for each device.
pub fn per_device<T: Default>() -> Vec<T> {
    Device::all().iter().map(|_| T::default()).collect()
}

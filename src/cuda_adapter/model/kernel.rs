//! A kernel of a program, and its launch.

use std::array;
use std::ffi::{CStr, CString};
use std::sync::Mutex;

use super::arguments::Arguments;
use super::device::per_device;
use super::geometry::{Bounds, Limits};
use super::{Argument, Device, NdRange, Program};
use crate::cuda::names::{device_attribute, func_attribute};
use crate::cuda::{Function, Launch, Stream};
use crate::error::{Error, Result};
use crate::object::{Lazy, Shared, lock};

/// A kernel must ask before a block of it can have more shared memory than this.
const USUAL_SHARED_BYTES: usize = 48 << 10;

pub struct Kernel {
    pub program: Shared<Program>,
    pub name: CString,
    on_devices: Vec<Variants>,
    arguments: Mutex<Arguments>,
}

#[derive(Default)]
struct Variants {
    plain: Lazy<Entry>,
    /// The copy that takes a global offset. A kernel that reads no id has none.
    with_offset: Lazy<Option<Entry>>,
}

/// A kernel's code on one device.
pub struct Entry {
    pub function: Function,
    pub bounds: Bounds,
    pub limits: Limits,
    pub static_shared_bytes: usize,
    has_asked_for_more: Lazy<()>,
}

#[derive(Clone, Copy, Default)]
pub struct LaunchOptions {
    /// Scratch memory for a kernel that has no parameter for it, and finds it at offset 0.
    pub reserved_shared_bytes: usize,
    pub cooperative: bool,
}

impl Entry {
    fn find(program: &Program, device: &Device, symbol: &CStr, kernel: &CStr) -> Result<Option<Self>> {
        program.search(device, |image, module| {
            let found = module.function(symbol)?;
            found.map(|function| Self::new(function, image.metadata.bounds(kernel), device)).transpose()
        })
    }

    fn new(function: Function, bounds: Bounds, device: &Device) -> Result<Self> {
        let largest = bounds.largest.unwrap_or(device.max_block);
        let threads = device.max_threads.min(bounds.largest_total.unwrap_or(usize::MAX));
        let limits = Limits {
            required: bounds.required,
            block: array::from_fn(|axis| device.max_block[axis].min(largest[axis])),
            grid: device.max_grid,
            threads,
            threads_with_registers: threads.min(function.attribute(func_attribute::MAX_THREADS_PER_BLOCK)?),
        };
        let static_shared_bytes = function.attribute(func_attribute::SHARED_SIZE_BYTES)?;
        Ok(Self { function, bounds, limits, static_shared_bytes, has_asked_for_more: Lazy::default() })
    }

    fn make_room(&self, device: &Device, dynamic_bytes: usize) -> Result {
        let (wanted, most) =
            (self.static_shared_bytes.saturating_add(dynamic_bytes), device.max_shared_bytes);
        if wanted > most {
            let problem =
                format!("the kernel needs {wanted} bytes of local memory, and the device has {most}");
            return Err(Error::Refused(problem));
        }
        if wanted > USUAL_SHARED_BYTES {
            // Always the most, since other threads may be launching the same function.
            let ask = || self.function.allow_shared_bytes(most - self.static_shared_bytes);
            self.has_asked_for_more.get_or_make(ask)?;
        }
        Ok(())
    }

    /// How many work-groups of this shape can run at once.
    pub fn resident_groups(&self, device: &Device, threads: usize, dynamic_bytes: usize) -> Result<usize> {
        if threads > self.limits.threads_with_registers || self.make_room(device, dynamic_bytes).is_err() {
            return Ok(0);
        }
        let multiprocessors = device.gpu.attribute(device_attribute::MULTIPROCESSOR_COUNT)?;
        Ok(multiprocessors * self.function.blocks_per_multiprocessor(threads, dynamic_bytes)?)
    }
}

impl Kernel {
    pub fn new(program: Shared<Program>, name: &CStr) -> Result<Self> {
        let kernel =
            Self { program, name: name.into(), on_devices: per_device(), arguments: Mutex::default() };
        kernel.home()?;
        Ok(kernel)
    }

    pub fn on(&self, device: &Device) -> Result<&Entry> {
        let find = || Entry::find(&self.program, device, &self.name, &self.name)?.ok_or(Error::NoSuchKernel);
        self.on_devices[device.index()].plain.get_or_make(find)
    }

    /// For a question that names no device.
    pub fn home(&self) -> Result<&Entry> {
        self.on(&self.program.home().device)
    }

    fn with_offset(&self, device: &Device) -> Result<Option<&Entry>> {
        let find = || {
            let symbol = CString::new([self.name.as_bytes(), b"_with_offset"].concat()).unwrap_or_default();
            Entry::find(&self.program, device, &symbol, &self.name)
        };
        self.on_devices[device.index()].with_offset.get_or_make(find).map(Option::as_ref)
    }

    pub fn argument_count(&self) -> Result<usize> {
        let parameters = self.home()?.function.parameters.as_ref();
        Ok(parameters.map_or_else(|| lock(&self.arguments).len(), Vec::len))
    }

    pub fn set_argument(&self, index: u32, argument: Argument) -> Result {
        lock(&self.arguments).set(index as usize, argument)
    }

    pub fn launch(&self, device: &Device, stream: &Stream, range: NdRange, options: LaunchOptions) -> Result {
        if range.global.contains(&0) {
            return Ok(());
        }
        let shifted = if range.offset == [0; 3] { None } else { self.with_offset(device)? };
        let entry = shifted.map_or_else(|| self.on(device), Ok)?;
        let offset = shifted.map(|_| offset_argument(range.offset)).transpose()?;
        let block = entry.limits.work_group(&range)?;

        let mut arguments = lock(&self.arguments);
        let reserved = options.reserved_shared_bytes.min(u32::MAX as usize);
        let shared_bytes = arguments.place_locals(entry.static_shared_bytes, reserved);
        entry.make_room(device, shared_bytes)?;
        arguments.place_buffers(stream)?;
        let launch = Launch {
            grid: array::from_fn(|axis| (range.global[axis] / block[axis]) as u32),
            block: block.map(|size| size as u32),
            shared_bytes: shared_bytes as u32,
            cooperative: options.cooperative,
        };
        // The offset is the last parameter, even if the runtime has set more arguments than there are.
        let own = entry.function.parameters.as_ref().filter(|_| offset.is_some());
        let own = arguments.bytes().take(own.map_or(usize::MAX, |all| all.len().saturating_sub(1)));
        entry.function.launch(stream, &launch, own.chain(offset.as_ref().map(|axes| axes.as_flattened())))
    }
}

fn offset_argument(offset: [usize; 3]) -> Result<[[u8; 4]; 3]> {
    if offset.iter().any(|&axis| u32::try_from(axis).is_err()) {
        return Err(Error::Refused("a global offset must fit in 32 bits".into()));
    }
    Ok(offset.map(|axis| (axis as u32).to_ne_bytes()))
}

//! A kernel of a program, and its launch.

use std::array;
use std::ffi::{CStr, CString};
use std::sync::{Mutex, MutexGuard};

use super::arguments::{Arguments, MOST_ARGUMENTS};
use super::device::per_device;
use super::geometry::{Bounds, Limits};
use super::{Argument, Device, NdRange, Program};
use crate::backend::{self, Function, Launch, Stream};
use crate::types::{ArgumentList, Error, Lazy, Properties, Quantity, Result, Shape, Shared, lock};

pub struct Kernel {
    pub program: Shared<Program>,
    pub name: CString,
    on_devices: Vec<Variants>,
    call: Mutex<Call>,
}

/// What a launch needs besides its kernel and its range.
#[derive(Clone, Default)]
pub struct Call {
    pub arguments: Arguments,
    /// Kept because choosing a shape can take longer than the launch itself.
    last_shape: Option<KnownShape>,
    /// The arguments and then the offset, if the last range had one.
    with_offset: ArgumentList,
}

#[derive(Clone)]
struct KnownShape {
    device: usize,
    range: NdRange,
    shape: Shape,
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
    pub static_local_bytes: usize,
}

impl Entry {
    fn find(program: &Program, device: &Device, symbol: &CStr, kernel: &CStr) -> Result<Option<Self>> {
        program.search(device, |image, module| {
            let Some(function) = module.function(symbol)? else { return Ok(None) };
            Self::new(function, image.metadata.bounds(kernel), &device.properties).map(Some)
        })
    }

    fn new(function: Function, bounds: Bounds, device: &Properties) -> Result<Self> {
        let largest = bounds.largest.unwrap_or(device.max_block);
        let threads = device.max_threads.min(bounds.largest_total.unwrap_or(usize::MAX));
        let limits = Limits {
            required: bounds.required,
            block: array::from_fn(|axis| device.max_block[axis].min(largest[axis])),
            grid: device.max_grid,
            sub_group_size: device.sub_group_size,
            threads,
            threads_with_registers: threads.min(function.max_threads()?),
        };
        let static_local_bytes = function.static_local_bytes()?;
        Ok(Self { function, bounds, limits, static_local_bytes })
    }

    #[cold]
    fn shape(&self, device: &Device, range: &NdRange) -> Result<KnownShape> {
        let block = self.limits.work_group(range)?;
        let grid = array::from_fn(|axis| (range.global[axis] / block[axis]) as u32);
        let shape = Shape { grid, block: block.map(|size| size as u32) };
        Ok(KnownShape { device: device.index(), range: *range, shape })
    }

    /// Works out the local and the buffer arguments, and gives the size of dynamic local memory.
    #[inline(never)]
    fn place(&self, device: &Device, arguments: &mut Arguments, reserved_bytes: usize) -> Result<u32> {
        let bytes = arguments.place_locals(self.static_local_bytes, reserved_bytes.min(u32::MAX as usize));
        self.make_room(device, bytes)?;
        arguments.place_buffers(device.gpu)?;
        Ok(bytes as u32)
    }

    /// Fills `list` with the arguments and then the offset.
    #[inline(never)]
    fn append_offset<'a>(
        &self,
        arguments: &ArgumentList,
        offset: [usize; 3],
        list: &'a mut ArgumentList,
    ) -> Result<&'a mut ArgumentList> {
        if offset.iter().any(|&axis| u32::try_from(axis).is_err()) {
            return Err(Error::Refused("a global offset must fit in 32 bits".into()));
        }
        let mut count = arguments.values().len();
        if list.values().len() != count + 1 {
            // The offset is the last parameter, even if the runtime has set more arguments than there are.
            if let Some(sizes) = self.function.parameter_sizes(count + 1) {
                count = sizes.len().saturating_sub(1);
            }
        }
        for (index, value) in arguments.values()[..count].iter().enumerate() {
            list.set(index, value);
        }
        list.set(count, offset.map(|axis| (axis as u32).to_ne_bytes()).as_flattened());
        Ok(list)
    }

    fn make_room(&self, device: &Device, dynamic_bytes: usize) -> Result {
        let (wanted, most) =
            (self.static_local_bytes.saturating_add(dynamic_bytes), device.properties.max_local_bytes);
        if wanted > most {
            let problem =
                format!("the kernel needs {wanted} bytes of local memory, and the device has {most}");
            return Err(Error::Refused(problem));
        }
        self.function.allow_local_bytes(wanted, most - self.static_local_bytes)
    }

    /// How many work-groups of this shape can run at once.
    pub fn resident_groups(&self, device: &Device, threads: usize, dynamic_bytes: usize) -> Result<usize> {
        if threads > self.limits.threads_with_registers || self.make_room(device, dynamic_bytes).is_err() {
            return Ok(0);
        }
        let compute_units = backend::quantity(device.gpu, Quantity::ComputeUnits)?;
        Ok(compute_units * self.function.groups_per_compute_unit(threads, dynamic_bytes)?)
    }
}

impl Kernel {
    pub fn new(program: Shared<Program>, name: &CStr) -> Result<Self> {
        let kernel = Self { program, name: name.into(), on_devices: per_device(), call: Mutex::default() };
        kernel.home()?;
        Ok(kernel)
    }

    pub fn on(&self, device: &Device) -> Result<&Entry> {
        let find = || Entry::find(&self.program, device, &self.name, &self.name)?.ok_or(Error::NoSuchKernel);
        self.on_devices[device.index()].plain.get_or_make(find)
    }

    /// Its code on any one device, for queries that name none.
    pub fn home(&self) -> Result<&Entry> {
        self.on(&self.program.home().device)
    }

    #[inline(never)]
    fn with_offset(&self, device: &Device) -> Result<Option<&Entry>> {
        let find = || {
            let symbol = CString::new([self.name.as_bytes(), b"_with_offset"].concat()).unwrap_or_default();
            Entry::find(&self.program, device, &symbol, &self.name)
        };
        self.on_devices[device.index()].with_offset.get_or_make(find).map(Option::as_ref)
    }

    pub fn argument_count(&self) -> Result<usize> {
        Ok(match self.home()?.function.parameter_sizes(MOST_ARGUMENTS) {
            Some(sizes) => sizes.len(),
            None => self.call().arguments.list.values().len(),
        })
    }

    pub(super) fn call(&self) -> MutexGuard<'_, Call> {
        lock(&self.call)
    }

    #[inline(always)]
    pub fn set_argument(&self, index: u32, argument: Argument) -> Result {
        self.call().arguments.set(index, argument)
    }

    /// Brings the buffers to the GPU, and has `start` put the launch on `stream`.
    ///
    /// `reserved_bytes` is scratch memory for a kernel that has no parameter for it, and finds it at offset 0.
    #[inline]
    pub fn run(
        &self,
        device: &Device,
        stream: &Stream,
        range: &NdRange,
        reserved_bytes: usize,
        start: impl FnOnce(&Launch) -> Result,
    ) -> Result {
        if range.is_empty() {
            return Ok(());
        }
        let mut call = self.call();
        if !call.arguments.are_all_given() {
            call.arguments.bring_buffers_to(stream)?;
        }
        start(&self.prepare(device, &mut call, range, reserved_bytes)?)
    }

    /// For a range that is not empty.
    #[inline(always)]
    pub(super) fn prepare<'a>(
        &'a self,
        device: &Device,
        Call { arguments, last_shape, with_offset }: &'a mut Call,
        range: &NdRange,
        reserved_bytes: usize,
    ) -> Result<Launch<'a>> {
        let shifted = if range.offset == [0; 3] { None } else { self.with_offset(device)? };
        let entry = match shifted {
            Some(entry) => entry,
            None => self.on(device)?,
        };
        last_shape.take_if(|known| known.device != device.index() || known.range != *range);
        let known = match last_shape {
            Some(known) => known,
            None => last_shape.insert(entry.shape(device, range)?),
        };
        let local_bytes = match reserved_bytes {
            0 if arguments.are_all_given() => 0,
            _ => entry.place(device, arguments, reserved_bytes)?,
        };
        let list = match shifted {
            None => &mut arguments.list,
            Some(_) => entry.append_offset(&arguments.list, range.offset, with_offset)?,
        };
        Launch::new(&entry.function, &known.shape, local_bytes, list)
    }
}

//! A kernel of a program, and its launch.

use std::array;
use std::ffi::{CStr, CString};
use std::sync::{Mutex, MutexGuard};

use super::arguments::{Arguments, MOST_ARGUMENTS};
use super::device::per_device;
use super::geometry::{Bounds, Cover, Limits};
use super::{Argument, Device, NdRange, Program};
use crate::backend::{self, Function, Launch, Stream};
use crate::types::{ArgumentList, Error, Lazy, Properties, Quantity, Result, Shared, lock};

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
    last_cover: Option<KnownCover>,
    /// The arguments and then the twin's own, if that ran last.
    for_twin: ArgumentList,
}

#[derive(Clone)]
struct KnownCover {
    device: usize,
    range: NdRange,
    cover: Cover,
}

#[derive(Default)]
struct Variants {
    plain: Lazy<Entry>,
    /// The copy that takes a global offset, or a description of its range. A kernel that reads no id has none.
    twin: Lazy<Option<Entry>>,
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
            abilities: bounds.abilities,
        };
        let static_local_bytes = function.static_local_bytes()?;
        Ok(Self { function, bounds, limits, static_local_bytes })
    }

    /// Works out the local and the buffer arguments, and gives the size of dynamic local memory.
    #[inline(never)]
    fn place(&self, device: &Device, arguments: &mut Arguments, reserved_bytes: usize) -> Result<u32> {
        let bytes = arguments.place_locals(self.static_local_bytes, reserved_bytes.min(u32::MAX as usize));
        self.make_room(device, bytes)?;
        arguments.place_buffers(device.gpu)?;
        Ok(bytes as u32)
    }

    /// Fills `list` with the arguments and then the twin's own.
    #[inline(never)]
    fn append_words<'a>(
        &self,
        arguments: &ArgumentList,
        words: [u32; 3],
        list: &'a mut ArgumentList,
    ) -> &'a mut ArgumentList {
        let mut count = arguments.values().len();
        if list.values().len() != count + 1 {
            // They are the last parameter, even if the runtime has set more arguments than there are.
            if let Some(sizes) = self.function.parameter_sizes(count + 1) {
                count = sizes.len().saturating_sub(1);
            }
        }
        for (index, value) in arguments.values()[..count].iter().enumerate() {
            list.set(index, value);
        }
        list.set(count, words.map(u32::to_ne_bytes).as_flattened());
        list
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
    fn twin(&self, device: &Device) -> Result<Option<&Entry>> {
        let find = || {
            let symbol = CString::new([self.name.as_bytes(), b"_with_offset"].concat()).unwrap_or_default();
            Entry::find(&self.program, device, &symbol, &self.name)
        };
        self.on_devices[device.index()].twin.get_or_make(find).map(Option::as_ref)
    }

    #[cold]
    fn cover(&self, device: &Device, range: &NdRange) -> Result<KnownCover> {
        let mut cover = self.on(device)?.limits.cover(range)?;
        if cover.twin.is_some() {
            cover = match self.twin(device)? {
                // It may need more registers.
                Some(twin) => twin.limits.cover(range)?,
                None => Cover { twin: None, ..cover },
            };
        }
        Ok(KnownCover { device: device.index(), range: *range, cover })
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
        start: impl Fn(&Launch) -> Result,
    ) -> Result {
        if range.is_empty() {
            return Ok(());
        }
        let mut call = self.call();
        if !call.arguments.are_all_given() {
            call.arguments.bring_buffers_to(stream)?;
        }
        match self.prepare(device, &mut call, range, reserved_bytes) {
            Ok(launch) => start(&launch),
            Err(_) => self.run_in_parts(device, &mut call, range, reserved_bytes, &start),
        }
    }

    #[cold]
    fn run_in_parts(
        &self,
        device: &Device,
        call: &mut Call,
        range: &NdRange,
        reserved_bytes: usize,
        start: &dyn Fn(&Launch) -> Result,
    ) -> Result {
        match self.on(device)?.limits.halves(range) {
            Some(halves) => halves
                .iter()
                .try_for_each(|half| self.run_in_parts(device, call, half, reserved_bytes, start)),
            None => start(&self.prepare(device, call, range, reserved_bytes)?),
        }
    }

    /// For a range that is not empty.
    #[inline(always)]
    pub(super) fn prepare<'a>(
        &'a self,
        device: &Device,
        Call { arguments, last_cover, for_twin }: &'a mut Call,
        range: &NdRange,
        reserved_bytes: usize,
    ) -> Result<Launch<'a>> {
        last_cover.take_if(|known| known.device != device.index() || known.range != *range);
        let KnownCover { cover, .. } = match last_cover {
            Some(known) => known,
            None => last_cover.insert(self.cover(device, range)?),
        };
        let entry = match cover.twin {
            None => self.on(device)?,
            Some(_) => self.twin(device)?.ok_or(Error::NoSuchKernel)?,
        };
        let local_bytes = match reserved_bytes {
            0 if arguments.are_all_given() => 0,
            _ => entry.place(device, arguments, reserved_bytes)?,
        };
        let list = match cover.twin {
            None => &mut arguments.list,
            Some(words) => entry.append_words(&arguments.list, words, for_twin),
        };
        Launch::new(&entry.function, &cover.shape, local_bytes, list)
    }
}

//! The structs of `ur_api.h`. Like the types in [`super::abi`], only the runtime makes them.

use std::ops::Deref;
use std::slice;

use super::abi::{Array, Count, Handle, Length, Text};
use super::names::{mem_flag, program_metadata_type, structure_type};
use crate::model::{Access, Argument, Buffer, Kernel, KernelNode, KernelUpdate};
use crate::types::{Address, Error, Grouping, Result};

/// A struct that begins with its type and a pointer to extensions.
#[repr(C)]
pub struct Described<T> {
    kind: u32,
    next: *const Described<()>,
    fields: T,
}

impl<T> Deref for Described<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.fields
    }
}

pub type Optional<'a, T> = Option<&'a Described<T>>;

/// Whether we are to destroy a native object that we are given.
pub type Ownership<'a> = Optional<'a, bool>;

pub fn or_default<T: Copy + Default>(description: Optional<T>) -> T {
    description.map(|described| described.fields).unwrap_or_default()
}

/// `ur_usm_pool_limits_desc_t`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct PoolLimits {
    pub max_size: usize,
    pub release_threshold: usize,
}

impl<T> Described<T> {
    pub fn pool_limits(&self) -> PoolLimits {
        let mut next = self.next;
        // SAFETY: each extension lasts as long as the struct, and is of the type that it states.
        unsafe {
            while !next.is_null() && (*next).kind != structure_type::USM_POOL_LIMITS_DESC {
                next = (*next).next;
            }
            or_default(next.cast::<Described<PoolLimits>>().as_ref())
        }
    }
}

/// `ur_program_properties_t`
#[repr(C)]
pub struct ProgramProperties<'a> {
    count: Count<'a, MetadataEntry<'a>>,
    entries: Array<'a, MetadataEntry<'a>>,
}

impl<'a> ProgramProperties<'a> {
    pub fn entries(&self) -> Result<&'a [MetadataEntry<'a>]> {
        self.entries.get(self.count)
    }
}

/// `ur_program_metadata_t`
#[repr(C)]
pub struct MetadataEntry<'a> {
    pub key: Text<'a>,
    kind: u32,
    size: usize,
    value: MetadataValue,
}

#[repr(C)]
union MetadataValue {
    number: [u8; 4],
    bytes: *const u8,
}

impl MetadataEntry<'_> {
    pub fn value(&self) -> &[u8] {
        /// The runtime leaves the length in bits before a property's bytes.
        const PREFIX: usize = 8;
        // SAFETY: `kind` tells which field is set, and `size` how many bytes a pointer has behind it.
        unsafe {
            match self.kind {
                program_metadata_type::UINT32 | program_metadata_type::UINT64 => &self.value.number,
                _ if self.value.bytes.is_null() || self.size < PREFIX => &[],
                _ => &slice::from_raw_parts(self.value.bytes, self.size)[PREFIX..],
            }
        }
    }
}

/// `ur_kernel_launch_property_t`
#[repr(C)]
pub struct LaunchProperty {
    id: u32,
    value: LaunchValue,
}

#[repr(C)]
union LaunchValue {
    flag: u32,
    size: usize,
    cluster: [u32; 3],
}

#[derive(Default)]
pub struct LaunchOptions {
    pub reserved_local_bytes: usize,
    pub grouping: Grouping,
}

impl LaunchOptions {
    pub fn from(properties: &[LaunchProperty], dimensions: usize) -> Result<Self> {
        use super::names::kernel_launch_property_id::*;
        let mut options = Self::default();
        for LaunchProperty { id, value } in properties {
            match *id {
                // SAFETY: the id tells which field is set.
                WORK_GROUP_MEMORY => options.reserved_local_bytes = unsafe { value.size },
                // SAFETY: as above.
                COOPERATIVE => options.grouping.is_cooperative = unsafe { value.flag } != 0,
                CLUSTER_DIMENSION => {
                    // SAFETY: as above.
                    let sizes = unsafe { value.cluster };
                    // Unlike the range, it comes in SYCL's order.
                    let size = |axis| {
                        dimensions.checked_sub(axis + 1).and_then(|at| sizes.get(at).copied()).unwrap_or(1)
                    };
                    options.grouping.cluster = Some(std::array::from_fn(size));
                }
                IGNORE | OPPORTUNISTIC_QUEUE_SERIALIZE => {}
                _ => return Err(Error::Unsupported),
            }
        }
        Ok(options)
    }
}

/// `ur_rect_offset_t` and `ur_rect_region_t`, which are passed by value.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Triple(pub [usize; 3]);

pub type Dimensions<'a> = Count<'a, usize>;

/// Pads a list of sizes to three dimensions, unless it is null.
#[inline(always)]
pub fn padded(sizes: &Array<usize>, dimensions: Dimensions, padding: usize) -> Result<Option<[usize; 3]>> {
    if sizes.is_null() {
        return Ok(None);
    }
    match *sizes.get(dimensions)? {
        [x] => Ok(Some([x, padding, padding])),
        [x, y] => Ok(Some([x, y, padding])),
        [x, y, z] => Ok(Some([x, y, z])),
        _ => Err(Error::WorkDimensions),
    }
}

/// A null buffer reaches the kernel as a null pointer.
pub fn buffer_argument(buffer: Handle<Buffer>, flags: Optional<u32>) -> Argument<'static> {
    let access = if or_default(flags) == mem_flag::READ_ONLY { Access::Read } else { Access::Write };
    match buffer.shared() {
        Ok(buffer) => Argument::Buffer(buffer, access),
        Err(_) => Argument::Value(&[0; size_of::<Address>()]),
    }
}

/// `ur_exp_command_buffer_update_kernel_launch_desc_t`
#[repr(C)]
pub struct LaunchUpdate<'a> {
    node: Handle<'a, KernelNode>,
    kernel: Handle<'a, Kernel>,
    buffer_count: Count<'a, Described<BufferUpdate<'a>>>,
    pointer_count: Count<'a, Described<PointerUpdate<'a>>>,
    value_count: Count<'a, Described<ValueUpdate<'a>>>,
    dimensions: Dimensions<'a>,
    buffers: Array<'a, Described<BufferUpdate<'a>>>,
    pointers: Array<'a, Described<PointerUpdate<'a>>>,
    values: Array<'a, Described<ValueUpdate<'a>>>,
    offset: Array<'a, usize>,
    global: Array<'a, usize>,
    local: Array<'a, usize>,
}

#[repr(C)]
struct BufferUpdate<'a> {
    index: u32,
    flags: Optional<'a, u32>,
    buffer: Handle<'a, Buffer>,
}

#[repr(C)]
struct PointerUpdate<'a> {
    index: u32,
    _properties: usize,
    pointer: Option<&'a [u8; size_of::<Address>()]>,
}

#[repr(C)]
struct ValueUpdate<'a> {
    index: u32,
    size: Length<'a>,
    _properties: usize,
    /// Null for local memory.
    value: Array<'a, u8>,
}

impl<'a> LaunchUpdate<'a> {
    pub fn read(&self) -> Result<KernelUpdate<'a>> {
        let mut arguments = Vec::new();
        for update in self.buffers.get(self.buffer_count)? {
            arguments.push((update.index, buffer_argument(update.buffer, update.flags)));
        }
        for update in self.pointers.get(self.pointer_count)? {
            arguments.push((update.index, Argument::Value(update.pointer.ok_or(Error::NullPointer)?)));
        }
        for update in self.values.get(self.value_count)? {
            let ValueUpdate { index, size, value, .. } = &update.fields;
            let argument = if value.is_null() {
                Argument::Local(size.get())
            } else {
                Argument::Value(value.get(*size)?)
            };
            arguments.push((*index, argument));
        }
        Ok(KernelUpdate {
            node: self.node.get()?,
            kernel: self.kernel.shared().ok(),
            arguments,
            offset: padded(&self.offset, self.dimensions, 0)?,
            global: padded(&self.global, self.dimensions, 1)?,
            local: padded(&self.local, self.dimensions, 1)?,
        })
    }
}

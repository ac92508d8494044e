//! What a device says of itself. It claims only what this adapter implements.

use super::abi::{Handle, Length, Out, OutArray};
use super::answer::Answer;
use super::names::device_info::*;
use super::names::{
    device_command_buffer_update_capability_flag as update, device_exec_capability_flag,
    device_fp_capability_flag as fp, device_local_mem_type, device_mem_cache_type, device_type,
    device_usm_access_capability_flag as usm, kernel_launch_properties_flag as launch,
    memory_order_capability_flag as order, memory_scope_capability_flag as scope, queue_flag,
};
use super::platform;
use crate::backend::{self, has_feature, quantity};
use crate::model::Device;
use crate::types::{Error, Feature, Properties, Quantity, Result};

pub fn info(
    device: Handle<Device>,
    query: u32,
    room: Length,
    value: OutArray<u8>,
    size: Out<usize>,
) -> Result {
    let device = device.get()?;
    for topic in [identity, execution, memory, numbers, absent] {
        match topic(device, query) {
            Err(Error::UnknownQuery) => continue,
            answer => return answer?.send(room, value, size),
        }
    }
    Err(Error::UnknownQuery)
}

fn only_if(condition: bool, flags: u32) -> u32 {
    if condition { flags } else { 0 }
}

fn identity(device: &Device, query: u32) -> Result<Answer> {
    let gpu = device.gpu;
    Ok(match query {
        TYPE => device_type::GPU.into(),
        PLATFORM => (&*platform::PLATFORM).into(),
        NAME => (*gpu.name()?).into(),
        VENDOR => backend::VENDOR.into(),
        VENDOR_ID => backend::VENDOR_ID.into(),
        DEVICE_ID => (quantity(gpu, Quantity::PciDeviceId)? as u32).into(),
        PCI_ADDRESS => (*gpu.pci_address()?).into(),
        UUID => Answer::list(gpu.uuid()?),
        DRIVER_VERSION => (*backend::driver_version()?).into(),
        VERSION | BACKEND_RUNTIME_VERSION => device.properties.version.as_str().into(),
        PROFILE => "FULL_PROFILE".into(),
        REFERENCE_COUNT => 1u32.into(),
        AVAILABLE | ENDIAN_LITTLE | PREFERRED_INTEROP_USER_SYNC => true.into(),
        ADDRESS_BITS => usize::BITS.into(),
        _ => return Err(Error::UnknownQuery),
    })
}

fn execution(device: &Device, query: u32) -> Result<Answer> {
    let (gpu, properties) = (device.gpu, &device.properties);
    let get = |wanted| quantity(gpu, wanted).map(|value| value as u32);
    Ok(match query {
        MAX_COMPUTE_UNITS | NUM_COMPUTE_UNITS => get(Quantity::ComputeUnits)?.into(),
        MAX_CLOCK_FREQUENCY => (get(Quantity::ClockKilohertz)? / 1000).into(),
        MAX_WORK_ITEM_DIMENSIONS => 3u32.into(),
        MAX_WORK_ITEM_SIZES => Answer::list(properties.max_block),
        MAX_WORK_GROUP_SIZE => properties.max_threads.into(),
        MAX_WORK_GROUPS_3D => Answer::list(properties.max_grid),
        MAX_REGISTERS_PER_WORK_GROUP => get(Quantity::RegistersPerWorkGroup)?.into(),
        MAX_NUM_SUB_GROUPS => ((properties.max_threads / properties.sub_group_size) as u32).into(),
        SUB_GROUP_SIZES_INTEL => (properties.sub_group_size as u32).into(),
        SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => properties.has_independent_progress.into(),
        ASYNC_BARRIER => properties.has_async_barrier.into(),
        MAX_PARAMETER_SIZE => properties.max_parameter_bytes.into(),
        PRINTF_BUFFER_SIZE => properties.printf_buffer_bytes.into(),
        PROFILING_TIMER_RESOLUTION => properties.timer_nanoseconds.into(),
        EXECUTION_CAPABILITIES => device_exec_capability_flag::KERNEL.into(),
        QUEUE_PROPERTIES | QUEUE_ON_HOST_PROPERTIES => {
            (queue_flag::OUT_OF_ORDER_EXEC_MODE_ENABLE | queue_flag::PROFILING_ENABLE).into()
        }
        MAX_COMPUTE_QUEUE_INDICES => 1u32.into(),
        KERNEL_LAUNCH_CAPABILITIES => {
            let cooperative = only_if(has_feature(gpu, Feature::CooperativeLaunch), launch::COOPERATIVE);
            let clusters = only_if(has_feature(gpu, Feature::Clusters), launch::CLUSTER_DIMENSION);
            (launch::WORK_GROUP_MEMORY | cooperative | clusters).into()
        }
        COMMAND_BUFFER_UPDATE_CAPABILITIES_EXP => {
            let range = update::LOCAL_WORK_SIZE | update::GLOBAL_WORK_SIZE | update::GLOBAL_WORK_OFFSET;
            (range | update::KERNEL_ARGUMENTS | update::KERNEL_HANDLE).into()
        }
        COMPILER_AVAILABLE
        | COMMAND_BUFFER_SUPPORT_EXP
        | COMMAND_BUFFER_SUBGRAPH_SUPPORT_EXP
        | LINKER_AVAILABLE
        | BUILD_ON_SUBDEVICE
        | MULTI_DEVICE_COMPILE_SUPPORT_EXP
        | GLOBAL_VARIABLE_SUPPORT
        | USE_NATIVE_ASSERT
        | TIMESTAMP_RECORDING_SUPPORT_EXP
        | ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP => true.into(),
        _ => return Err(Error::UnknownQuery),
    })
}

fn memory(device: &Device, query: u32) -> Result<Answer> {
    let (gpu, properties) = (device.gpu, &device.properties);
    let (get, has) = (|wanted| quantity(gpu, wanted), |feature| has_feature(gpu, feature));
    let everything =
        usm::ACCESS | usm::CONCURRENT_ACCESS | usm::ATOMIC_ACCESS | usm::ATOMIC_CONCURRENT_ACCESS;
    // Over PCI Express the GPU's atomics are not atomic to the host.
    let host = usm::ACCESS | usm::CONCURRENT_ACCESS | only_if(has(Feature::HostAtomics), everything);
    Ok(match query {
        GLOBAL_MEM_SIZE | MAX_MEM_ALLOC_SIZE => gpu.total_memory()?.into(),
        GLOBAL_MEM_FREE => gpu.free_memory()?.into(),
        GLOBAL_MEM_CACHE_TYPE => device_mem_cache_type::READ_WRITE_CACHE.into(),
        GLOBAL_MEM_CACHELINE_SIZE => properties.cache_line_bytes.into(),
        GLOBAL_MEM_CACHE_SIZE => get(Quantity::CacheBytes)?.into(),
        LOCAL_MEM_TYPE => device_local_mem_type::LOCAL.into(),
        LOCAL_MEM_SIZE => properties.max_local_bytes.into(),
        MAX_CONSTANT_BUFFER_SIZE => get(Quantity::ConstantBytes)?.into(),
        MAX_CONSTANT_ARGS => properties.max_constant_arguments.into(),
        // The alignment of the widest SYCL type, in bits.
        MEM_BASE_ADDR_ALIGN => 1024u32.into(),
        MEMORY_CLOCK_RATE => (get(Quantity::MemoryClockKilohertz)? as u32 / 1000).into(),
        MEMORY_BUS_WIDTH => (get(Quantity::MemoryBusBits)? as u32).into(),
        MAX_MEMORY_BANDWIDTH => {
            let transfers_a_second = 2 * 1000 * get(Quantity::MemoryClockKilohertz)?;
            (transfers_a_second * get(Quantity::MemoryBusBits)? / 8).into()
        }
        ERROR_CORRECTION_SUPPORT => has(Feature::ErrorCorrection).into(),
        HOST_UNIFIED_MEMORY => has(Feature::Integrated).into(),
        USM_DEVICE_SUPPORT => everything.into(),
        USM_HOST_SUPPORT => host.into(),
        USM_SINGLE_SHARED_SUPPORT | USM_CROSS_SHARED_SUPPORT => {
            let managed = only_if(has(Feature::SharedUsm), usm::ACCESS | usm::ATOMIC_ACCESS);
            (managed | only_if(has(Feature::ConcurrentSharedUsm), everything)).into()
        }
        USM_SYSTEM_SHARED_SUPPORT => only_if(has(Feature::SystemUsm), host).into(),
        VIRTUAL_MEMORY_SUPPORT => has(Feature::VirtualMemory).into(),
        ASYNC_USM_ALLOCATIONS_SUPPORT_EXP => has(Feature::MemoryPools).into(),
        USM_P2P_SUPPORT_EXP => true.into(),
        _ => return Err(Error::UnknownQuery),
    })
}

fn numbers(device: &Device, query: u32) -> Result<Answer> {
    let Properties { has_half, has_64_bit_atomics, has_full_memory_model, .. } = device.properties;
    let basic = fp::ROUND_TO_NEAREST | fp::INF_NAN | fp::DENORM | fp::FMA;
    let full = basic | fp::ROUND_TO_ZERO | fp::ROUND_TO_INF;
    Ok(match query {
        EXTENSIONS => if has_half { "cl_khr_fp64 cl_khr_fp16" } else { "cl_khr_fp64" }.into(),
        HALF_FP_CONFIG => only_if(has_half, basic).into(),
        SINGLE_FP_CONFIG => (full | fp::CORRECTLY_ROUNDED_DIVIDE_SQRT).into(),
        DOUBLE_FP_CONFIG => full.into(),
        PREFERRED_VECTOR_WIDTH_HALF | NATIVE_VECTOR_WIDTH_HALF => only_if(has_half, 2).into(),
        PREFERRED_VECTOR_WIDTH_CHAR..=PREFERRED_VECTOR_WIDTH_DOUBLE
        | NATIVE_VECTOR_WIDTH_CHAR..=NATIVE_VECTOR_WIDTH_DOUBLE => 1u32.into(),
        ATOMIC_64 => has_64_bit_atomics.into(),
        ATOMIC_MEMORY_ORDER_CAPABILITIES | ATOMIC_FENCE_ORDER_CAPABILITIES => {
            let ordered = order::ACQUIRE | order::RELEASE | order::ACQ_REL;
            (order::RELAXED | ordered | only_if(has_full_memory_model, order::SEQ_CST)).into()
        }
        ATOMIC_MEMORY_SCOPE_CAPABILITIES | ATOMIC_FENCE_SCOPE_CAPABILITIES => {
            let on_device = scope::WORK_ITEM | scope::SUB_GROUP | scope::WORK_GROUP | scope::DEVICE;
            (on_device | only_if(has_full_memory_model, scope::SYSTEM)).into()
        }
        _ => return Err(Error::UnknownQuery),
    })
}

/// Features that we lack. The runtime asks about them all the same, and needs an answer.
fn absent(_: &Device, query: u32) -> Result<Answer> {
    Ok(match query {
        IMAGE_SUPPORT
        | IMAGE_SRGB
        | KERNEL_SET_SPECIALIZATION_CONSTANTS
        | PROGRAM_SET_SPECIALIZATION_CONSTANTS
        | MEM_CHANNEL_SUPPORT
        | HOST_PIPE_READ_WRITE_SUPPORT
        | ESIMD_SUPPORT
        | USM_POOL_SUPPORT
        | BFLOAT16_CONVERSIONS_NATIVE
        | COMMAND_BUFFER_EVENT_SUPPORT_EXP
        | BINDLESS_IMAGES_SUPPORT_EXP..=BINDLESS_IMAGES_2D_USM_SUPPORT_EXP
        | MIPMAP_SUPPORT_EXP
        | MIPMAP_ANISOTROPY_SUPPORT_EXP
        | MIPMAP_LEVEL_REFERENCE_SUPPORT_EXP..=BINDLESS_SAMPLED_IMAGE_FETCH_3D_SUPPORT_EXP
        | IMAGE_ARRAY_SUPPORT_EXP..=BINDLESS_IMAGES_GATHER_SUPPORT_EXP
        | LOW_POWER_EVENTS_SUPPORT_EXP
        | USM_CONTEXT_MEMCPY_SUPPORT_EXP
        | MEMORY_EXPORT_EXPORTABLE_DEVICE_MEM_EXP => false.into(),
        MAX_READ_IMAGE_ARGS..=MAX_READ_WRITE_IMAGE_ARGS
        | MAX_SAMPLERS
        | QUEUE_ON_DEVICE_PROPERTIES
        | PARTITION_MAX_SUB_DEVICES
        | PARTITION_AFFINITY_DOMAIN => 0u32.into(),
        IMAGE2D_MAX_WIDTH..=IMAGE_MAX_ARRAY_SIZE | PARENT_DEVICE | COMPOSITE_DEVICE => 0usize.into(),
        SUPPORTED_PARTITIONS | PARTITION_TYPE | COMPONENT_DEVICES => Answer::EMPTY,
        BUILT_IN_KERNELS | IL_VERSION => "".into(),
        _ => return Err(Error::UnknownQuery),
    })
}

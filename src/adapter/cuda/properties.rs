//! A GPU's limits and features, from CUDA's attributes and from its compute capability.

use super::Gpu;
use super::names::device_attribute::*;
use crate::types::{Feature, Properties, Quantity, Result};

/// The threads that run in step, which make a sub-group.
const WARP: usize = 32;

pub fn properties(gpu: &Gpu) -> Result<Properties> {
    let get = |attribute| gpu.attribute(attribute);
    let (major, minor) = gpu.capability;
    Ok(Properties {
        version: format!("{major}.{minor}"),
        sub_group_size: WARP,
        max_threads: get(MAX_THREADS_PER_BLOCK)?,
        max_block: [get(MAX_BLOCK_DIM_X)?, get(MAX_BLOCK_DIM_Y)?, get(MAX_BLOCK_DIM_Z)?],
        max_grid: [get(MAX_GRID_DIM_X)?, get(MAX_GRID_DIM_Y)?, get(MAX_GRID_DIM_Z)?],
        max_local_bytes: get(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?.max(get(MAX_SHARED_MEMORY_PER_BLOCK)?),
        // CUDA's 4 KiB, less the global offset.
        max_parameter_bytes: 4080,
        max_constant_arguments: 9,
        printf_buffer_bytes: 1 << 20,
        cache_line_bytes: 128,
        timer_nanoseconds: 500,
        has_half: gpu.capability >= (5, 3),
        has_64_bit_atomics: gpu.capability >= (6, 0),
        has_full_memory_model: gpu.capability >= (7, 0),
        has_independent_progress: gpu.capability >= (7, 0),
        has_async_barrier: gpu.capability >= (8, 0),
    })
}

pub fn quantity(gpu: &Gpu, quantity: Quantity) -> Result<usize> {
    gpu.attribute(match quantity {
        Quantity::PciDeviceId => PCI_DEVICE_ID,
        Quantity::ComputeUnits => MULTIPROCESSOR_COUNT,
        Quantity::ClockKilohertz => CLOCK_RATE,
        Quantity::RegistersPerWorkGroup => MAX_REGISTERS_PER_BLOCK,
        Quantity::CacheBytes => L2_CACHE_SIZE,
        Quantity::ConstantBytes => TOTAL_CONSTANT_MEMORY,
        Quantity::MemoryClockKilohertz => MEMORY_CLOCK_RATE,
        Quantity::MemoryBusBits => GLOBAL_MEMORY_BUS_WIDTH,
    })
}

pub fn has_feature(gpu: &Gpu, feature: Feature) -> bool {
    let attribute = match feature {
        Feature::CooperativeLaunch => COOPERATIVE_LAUNCH,
        Feature::Clusters => CLUSTER_LAUNCH,
        Feature::ErrorCorrection => ECC_ENABLED,
        Feature::Integrated => INTEGRATED,
        Feature::HostAtomics => HOST_NATIVE_ATOMIC_SUPPORTED,
        Feature::SharedUsm => MANAGED_MEMORY,
        Feature::ConcurrentSharedUsm => CONCURRENT_MANAGED_ACCESS,
        Feature::SystemUsm => PAGEABLE_MEMORY_ACCESS,
        Feature::VirtualMemory => VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
        Feature::MemoryPools => MEMORY_POOLS_SUPPORTED,
    };
    gpu.attribute(attribute).is_ok_and(|value| value != 0)
}

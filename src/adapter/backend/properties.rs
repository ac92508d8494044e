//! A GPU's limits and features, from the driver's attributes.

use super::Gpu;
use crate::types::{Error, Feature, Properties, Quantity, Result};
use crate::vendor::names::device_attribute::*;
use crate::{api, vendor};

pub fn properties(gpu: &Gpu) -> Result<Properties> {
    gpu.device.properties()
}

pub fn quantity(gpu: &Gpu, quantity: Quantity) -> Result<usize> {
    api::attribute(
        gpu.device.handle,
        match quantity {
            Quantity::PciDeviceId => vendor::PCI_DEVICE_ID.ok_or(Error::UnknownQuery)?,
            Quantity::ComputeUnits => MULTIPROCESSOR_COUNT,
            Quantity::ClockKilohertz => CLOCK_RATE,
            Quantity::RegistersPerWorkGroup => MAX_REGISTERS_PER_BLOCK,
            Quantity::CacheBytes => L2_CACHE_SIZE,
            Quantity::ConstantBytes => TOTAL_CONSTANT_MEMORY,
            Quantity::MemoryClockKilohertz => MEMORY_CLOCK_RATE,
            Quantity::MemoryBusBits => GLOBAL_MEMORY_BUS_WIDTH,
        },
    )
}

pub fn has_feature(gpu: &Gpu, feature: Feature) -> bool {
    let attribute = match feature {
        Feature::CooperativeLaunch | Feature::Clusters => {
            return vendor::can_start_together(&gpu.device, feature);
        }
        Feature::ErrorCorrection => ECC_ENABLED,
        Feature::Integrated => INTEGRATED,
        Feature::HostAtomics => HOST_NATIVE_ATOMIC_SUPPORTED,
        Feature::SharedUsm => MANAGED_MEMORY,
        Feature::ConcurrentSharedUsm => CONCURRENT_MANAGED_ACCESS,
        Feature::SystemUsm => PAGEABLE_MEMORY_ACCESS,
        Feature::VirtualMemory => VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
        Feature::MemoryPools => MEMORY_POOLS_SUPPORTED,
    };
    api::attribute(gpu.device.handle, attribute).is_ok_and(|value| value != 0)
}

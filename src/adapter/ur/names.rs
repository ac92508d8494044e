//! The constants of `ur_api.h` that we use, a module for each prefix. A test compares them with it.

/// `UR_ADAPTER_INFO_`
pub mod adapter_info {
    pub const BACKEND: u32 = 0;
    pub const REFERENCE_COUNT: u32 = 1;
    pub const VERSION: u32 = 2;
}

/// `UR_CONTEXT_INFO_`
pub mod context_info {
    pub const NUM_DEVICES: u32 = 0;
    pub const DEVICES: u32 = 1;
    pub const REFERENCE_COUNT: u32 = 2;
    pub const USM_MEMCPY2D_SUPPORT: u32 = 3;
    pub const USM_FILL2D_SUPPORT: u32 = 4;
}

/// `UR_DEVICE_COMMAND_BUFFER_UPDATE_CAPABILITY_FLAG_`
pub mod device_command_buffer_update_capability_flag {
    pub const KERNEL_ARGUMENTS: u32 = 1;
    pub const LOCAL_WORK_SIZE: u32 = 1 << 1;
    pub const GLOBAL_WORK_SIZE: u32 = 1 << 2;
    pub const GLOBAL_WORK_OFFSET: u32 = 1 << 3;
    pub const KERNEL_HANDLE: u32 = 1 << 4;
}

/// `UR_DEVICE_EXEC_CAPABILITY_FLAG_`
pub mod device_exec_capability_flag {
    pub const KERNEL: u32 = 1;
}

/// `UR_DEVICE_FP_CAPABILITY_FLAG_`
pub mod device_fp_capability_flag {
    pub const CORRECTLY_ROUNDED_DIVIDE_SQRT: u32 = 1;
    pub const ROUND_TO_NEAREST: u32 = 1 << 1;
    pub const ROUND_TO_ZERO: u32 = 1 << 2;
    pub const ROUND_TO_INF: u32 = 1 << 3;
    pub const INF_NAN: u32 = 1 << 4;
    pub const DENORM: u32 = 1 << 5;
    pub const FMA: u32 = 1 << 6;
}

/// `UR_DEVICE_INFO_`
pub mod device_info {
    pub const TYPE: u32 = 0;
    pub const VENDOR_ID: u32 = 1;
    pub const DEVICE_ID: u32 = 2;
    pub const MAX_COMPUTE_UNITS: u32 = 3;
    pub const MAX_WORK_ITEM_DIMENSIONS: u32 = 4;
    pub const MAX_WORK_ITEM_SIZES: u32 = 5;
    pub const MAX_WORK_GROUP_SIZE: u32 = 6;
    pub const SINGLE_FP_CONFIG: u32 = 7;
    pub const HALF_FP_CONFIG: u32 = 8;
    pub const DOUBLE_FP_CONFIG: u32 = 9;
    pub const QUEUE_PROPERTIES: u32 = 10;
    pub const PREFERRED_VECTOR_WIDTH_CHAR: u32 = 11;
    pub const PREFERRED_VECTOR_WIDTH_DOUBLE: u32 = 16;
    pub const PREFERRED_VECTOR_WIDTH_HALF: u32 = 17;
    pub const NATIVE_VECTOR_WIDTH_CHAR: u32 = 18;
    pub const NATIVE_VECTOR_WIDTH_DOUBLE: u32 = 23;
    pub const NATIVE_VECTOR_WIDTH_HALF: u32 = 24;
    pub const MAX_CLOCK_FREQUENCY: u32 = 25;
    pub const MEMORY_CLOCK_RATE: u32 = 26;
    pub const ADDRESS_BITS: u32 = 27;
    pub const MAX_MEM_ALLOC_SIZE: u32 = 28;
    pub const IMAGE_SUPPORT: u32 = 29;
    pub const MAX_READ_IMAGE_ARGS: u32 = 30;
    pub const MAX_READ_WRITE_IMAGE_ARGS: u32 = 32;
    pub const IMAGE2D_MAX_WIDTH: u32 = 33;
    pub const IMAGE_MAX_ARRAY_SIZE: u32 = 39;
    pub const MAX_SAMPLERS: u32 = 40;
    pub const MAX_PARAMETER_SIZE: u32 = 41;
    pub const MEM_BASE_ADDR_ALIGN: u32 = 42;
    pub const GLOBAL_MEM_CACHE_TYPE: u32 = 43;
    pub const GLOBAL_MEM_CACHELINE_SIZE: u32 = 44;
    pub const GLOBAL_MEM_CACHE_SIZE: u32 = 45;
    pub const GLOBAL_MEM_SIZE: u32 = 46;
    pub const GLOBAL_MEM_FREE: u32 = 47;
    pub const MAX_CONSTANT_BUFFER_SIZE: u32 = 48;
    pub const MAX_CONSTANT_ARGS: u32 = 49;
    pub const LOCAL_MEM_TYPE: u32 = 50;
    pub const LOCAL_MEM_SIZE: u32 = 51;
    pub const ERROR_CORRECTION_SUPPORT: u32 = 52;
    pub const HOST_UNIFIED_MEMORY: u32 = 53;
    pub const PROFILING_TIMER_RESOLUTION: u32 = 54;
    pub const ENDIAN_LITTLE: u32 = 55;
    pub const AVAILABLE: u32 = 56;
    pub const COMPILER_AVAILABLE: u32 = 57;
    pub const LINKER_AVAILABLE: u32 = 58;
    pub const EXECUTION_CAPABILITIES: u32 = 59;
    pub const QUEUE_ON_DEVICE_PROPERTIES: u32 = 60;
    pub const QUEUE_ON_HOST_PROPERTIES: u32 = 61;
    pub const BUILT_IN_KERNELS: u32 = 62;
    pub const PLATFORM: u32 = 63;
    pub const REFERENCE_COUNT: u32 = 64;
    pub const IL_VERSION: u32 = 65;
    pub const NAME: u32 = 66;
    pub const VENDOR: u32 = 67;
    pub const DRIVER_VERSION: u32 = 68;
    pub const PROFILE: u32 = 69;
    pub const VERSION: u32 = 70;
    pub const BACKEND_RUNTIME_VERSION: u32 = 71;
    pub const EXTENSIONS: u32 = 72;
    pub const PRINTF_BUFFER_SIZE: u32 = 73;
    pub const PREFERRED_INTEROP_USER_SYNC: u32 = 74;
    pub const PARENT_DEVICE: u32 = 75;
    pub const SUPPORTED_PARTITIONS: u32 = 76;
    pub const PARTITION_MAX_SUB_DEVICES: u32 = 77;
    pub const PARTITION_AFFINITY_DOMAIN: u32 = 78;
    pub const PARTITION_TYPE: u32 = 79;
    pub const MAX_NUM_SUB_GROUPS: u32 = 80;
    pub const SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS: u32 = 81;
    pub const SUB_GROUP_SIZES_INTEL: u32 = 82;
    pub const USM_HOST_SUPPORT: u32 = 83;
    pub const USM_DEVICE_SUPPORT: u32 = 84;
    pub const USM_SINGLE_SHARED_SUPPORT: u32 = 85;
    pub const USM_CROSS_SHARED_SUPPORT: u32 = 86;
    pub const USM_SYSTEM_SHARED_SUPPORT: u32 = 87;
    pub const UUID: u32 = 88;
    pub const PCI_ADDRESS: u32 = 89;
    pub const MAX_MEMORY_BANDWIDTH: u32 = 96;
    pub const IMAGE_SRGB: u32 = 97;
    pub const BUILD_ON_SUBDEVICE: u32 = 98;
    pub const ATOMIC_64: u32 = 99;
    pub const ATOMIC_MEMORY_ORDER_CAPABILITIES: u32 = 100;
    pub const ATOMIC_MEMORY_SCOPE_CAPABILITIES: u32 = 101;
    pub const ATOMIC_FENCE_ORDER_CAPABILITIES: u32 = 102;
    pub const ATOMIC_FENCE_SCOPE_CAPABILITIES: u32 = 103;
    pub const MAX_COMPUTE_QUEUE_INDICES: u32 = 105;
    pub const KERNEL_SET_SPECIALIZATION_CONSTANTS: u32 = 106;
    pub const MEMORY_BUS_WIDTH: u32 = 107;
    pub const MAX_WORK_GROUPS_3D: u32 = 108;
    pub const ASYNC_BARRIER: u32 = 109;
    pub const MEM_CHANNEL_SUPPORT: u32 = 110;
    pub const HOST_PIPE_READ_WRITE_SUPPORT: u32 = 111;
    pub const MAX_REGISTERS_PER_WORK_GROUP: u32 = 112;
    pub const VIRTUAL_MEMORY_SUPPORT: u32 = 114;
    pub const ESIMD_SUPPORT: u32 = 115;
    pub const COMPONENT_DEVICES: u32 = 116;
    pub const COMPOSITE_DEVICE: u32 = 117;
    pub const GLOBAL_VARIABLE_SUPPORT: u32 = 118;
    pub const USM_POOL_SUPPORT: u32 = 119;
    pub const NUM_COMPUTE_UNITS: u32 = 120;
    pub const PROGRAM_SET_SPECIALIZATION_CONSTANTS: u32 = 121;
    pub const USE_NATIVE_ASSERT: u32 = 122;
    pub const BFLOAT16_CONVERSIONS_NATIVE: u32 = 127;
    pub const KERNEL_LAUNCH_CAPABILITIES: u32 = 128;
    pub const COMMAND_BUFFER_SUPPORT_EXP: u32 = 0x1000;
    pub const COMMAND_BUFFER_UPDATE_CAPABILITIES_EXP: u32 = 0x1001;
    pub const COMMAND_BUFFER_EVENT_SUPPORT_EXP: u32 = 0x1002;
    pub const COMMAND_BUFFER_SUBGRAPH_SUPPORT_EXP: u32 = 0x1003;
    pub const BINDLESS_IMAGES_SUPPORT_EXP: u32 = 0x2000;
    pub const BINDLESS_IMAGES_2D_USM_SUPPORT_EXP: u32 = 0x2003;
    pub const MIPMAP_SUPPORT_EXP: u32 = 0x2008;
    pub const MIPMAP_ANISOTROPY_SUPPORT_EXP: u32 = 0x2009;
    pub const MIPMAP_LEVEL_REFERENCE_SUPPORT_EXP: u32 = 0x200b;
    pub const BINDLESS_SAMPLED_IMAGE_FETCH_3D_SUPPORT_EXP: u32 = 0x2017;
    pub const TIMESTAMP_RECORDING_SUPPORT_EXP: u32 = 0x2018;
    pub const IMAGE_ARRAY_SUPPORT_EXP: u32 = 0x2019;
    pub const BINDLESS_IMAGES_GATHER_SUPPORT_EXP: u32 = 0x201d;
    pub const ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP: u32 = 0x2020;
    pub const LOW_POWER_EVENTS_SUPPORT_EXP: u32 = 0x2021;
    pub const ASYNC_USM_ALLOCATIONS_SUPPORT_EXP: u32 = 0x2050;
    pub const USM_P2P_SUPPORT_EXP: u32 = 0x4000;
    pub const MULTI_DEVICE_COMPILE_SUPPORT_EXP: u32 = 0x6000;
    pub const USM_CONTEXT_MEMCPY_SUPPORT_EXP: u32 = 0x7000;
    pub const MEMORY_EXPORT_EXPORTABLE_DEVICE_MEM_EXP: u32 = 0x8000;
}

/// `UR_DEVICE_LOCAL_MEM_TYPE_`
pub mod device_local_mem_type {
    pub const LOCAL: u32 = 1;
}

/// `UR_DEVICE_MEM_CACHE_TYPE_`
pub mod device_mem_cache_type {
    pub const READ_WRITE_CACHE: u32 = 2;
}

/// `UR_DEVICE_TYPE_`
pub mod device_type {
    pub const DEFAULT: u32 = 1;
    pub const ALL: u32 = 2;
    pub const GPU: u32 = 3;
}

/// `UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_`
pub mod device_usm_access_capability_flag {
    pub const ACCESS: u32 = 1;
    pub const ATOMIC_ACCESS: u32 = 1 << 1;
    pub const CONCURRENT_ACCESS: u32 = 1 << 2;
    pub const ATOMIC_CONCURRENT_ACCESS: u32 = 1 << 3;
}

/// `UR_EVENT_INFO_`
pub mod event_info {
    pub const CONTEXT: u32 = 1;
    pub const COMMAND_EXECUTION_STATUS: u32 = 3;
    pub const REFERENCE_COUNT: u32 = 4;
}

/// `UR_EVENT_STATUS_`
pub mod event_status {
    pub const COMPLETE: u32 = 0;
    pub const SUBMITTED: u32 = 2;
}

/// `UR_EXP_COMMAND_BUFFER_INFO_`
pub mod exp_command_buffer_info {
    pub const REFERENCE_COUNT: u32 = 0;
    pub const DESCRIPTOR: u32 = 1;
}

/// `UR_EXP_PEER_INFO_`
pub mod exp_peer_info {
    pub const UR_PEER_ACCESS_SUPPORT: u32 = 0;
    pub const UR_PEER_ATOMICS_SUPPORT: u32 = 1;
}

/// `UR_KERNEL_GROUP_INFO_`
pub mod kernel_group_info {
    pub const GLOBAL_WORK_SIZE: u32 = 0;
    pub const WORK_GROUP_SIZE: u32 = 1;
    pub const COMPILE_WORK_GROUP_SIZE: u32 = 2;
    pub const LOCAL_MEM_SIZE: u32 = 3;
    pub const PREFERRED_WORK_GROUP_SIZE_MULTIPLE: u32 = 4;
    pub const PRIVATE_MEM_SIZE: u32 = 5;
    pub const COMPILE_MAX_WORK_GROUP_SIZE: u32 = 6;
    pub const COMPILE_MAX_LINEAR_WORK_GROUP_SIZE: u32 = 7;
}

/// `UR_KERNEL_INFO_`
pub mod kernel_info {
    pub const FUNCTION_NAME: u32 = 0;
    pub const NUM_ARGS: u32 = 1;
    pub const REFERENCE_COUNT: u32 = 2;
    pub const CONTEXT: u32 = 3;
    pub const PROGRAM: u32 = 4;
    pub const ATTRIBUTES: u32 = 5;
    pub const NUM_REGS: u32 = 6;
}

/// `UR_KERNEL_LAUNCH_PROPERTIES_FLAG_`
pub mod kernel_launch_properties_flag {
    pub const COOPERATIVE: u32 = 1;
    pub const WORK_GROUP_MEMORY: u32 = 1 << 2;
}

/// `UR_KERNEL_LAUNCH_PROPERTY_ID_`
pub mod kernel_launch_property_id {
    pub const IGNORE: u32 = 0;
    pub const COOPERATIVE: u32 = 1;
    pub const WORK_GROUP_MEMORY: u32 = 3;
    pub const OPPORTUNISTIC_QUEUE_SERIALIZE: u32 = 4;
}

/// `UR_KERNEL_SUB_GROUP_INFO_`
pub mod kernel_sub_group_info {
    pub const MAX_SUB_GROUP_SIZE: u32 = 0;
    pub const MAX_NUM_SUB_GROUPS: u32 = 1;
    pub const COMPILE_NUM_SUB_GROUPS: u32 = 2;
    pub const SUB_GROUP_SIZE_INTEL: u32 = 3;
}

/// `UR_MAP_FLAG_`
pub mod map_flag {
    pub const READ: u32 = 1;
    pub const WRITE_INVALIDATE_REGION: u32 = 1 << 2;
}

/// `UR_MEM_FLAG_`
pub mod mem_flag {
    pub const READ_ONLY: u32 = 1 << 2;
    pub const USE_HOST_POINTER: u32 = 1 << 3;
    pub const ALLOC_COPY_HOST_POINTER: u32 = 1 << 5;
}

/// `UR_MEM_INFO_`
pub mod mem_info {
    pub const SIZE: u32 = 0;
    pub const CONTEXT: u32 = 1;
    pub const REFERENCE_COUNT: u32 = 2;
}

/// `UR_MEMORY_ORDER_CAPABILITY_FLAG_`
pub mod memory_order_capability_flag {
    pub const RELAXED: u32 = 1;
    pub const ACQUIRE: u32 = 1 << 1;
    pub const RELEASE: u32 = 1 << 2;
    pub const ACQ_REL: u32 = 1 << 3;
    pub const SEQ_CST: u32 = 1 << 4;
}

/// `UR_MEMORY_SCOPE_CAPABILITY_FLAG_`
pub mod memory_scope_capability_flag {
    pub const WORK_ITEM: u32 = 1;
    pub const SUB_GROUP: u32 = 1 << 1;
    pub const WORK_GROUP: u32 = 1 << 2;
    pub const DEVICE: u32 = 1 << 3;
    pub const SYSTEM: u32 = 1 << 4;
}

/// `UR_PHYSICAL_MEM_INFO_`
pub mod physical_mem_info {
    pub const CONTEXT: u32 = 0;
    pub const DEVICE: u32 = 1;
    pub const SIZE: u32 = 2;
    pub const REFERENCE_COUNT: u32 = 4;
}

/// `UR_PLATFORM_INFO_`
pub mod platform_info {
    pub const NAME: u32 = 1;
    pub const VENDOR_NAME: u32 = 2;
    pub const VERSION: u32 = 3;
    pub const EXTENSIONS: u32 = 4;
    pub const PROFILE: u32 = 5;
    pub const BACKEND: u32 = 6;
    pub const ADAPTER: u32 = 7;
}

/// `UR_PROFILING_INFO_`
pub mod profiling_info {
    pub const COMMAND_QUEUED: u32 = 0;
    pub const COMMAND_SUBMIT: u32 = 1;
    pub const COMMAND_START: u32 = 2;
    pub const COMMAND_END: u32 = 3;
    pub const COMMAND_COMPLETE: u32 = 4;
}

/// `UR_PROGRAM_BINARY_TYPE_`
pub mod program_binary_type {
    pub const NONE: u32 = 0;
    pub const COMPILED_OBJECT: u32 = 1;
    pub const EXECUTABLE: u32 = 3;
}

/// `UR_PROGRAM_BUILD_INFO_`
pub mod program_build_info {
    pub const STATUS: u32 = 0;
    pub const OPTIONS: u32 = 1;
    pub const LOG: u32 = 2;
    pub const BINARY_TYPE: u32 = 3;
}

/// `UR_PROGRAM_BUILD_STATUS_`
pub mod program_build_status {
    pub const NONE: u32 = 0;
    pub const ERROR: u32 = 1;
    pub const SUCCESS: u32 = 2;
}

/// `UR_PROGRAM_INFO_`
pub mod program_info {
    pub const REFERENCE_COUNT: u32 = 0;
    pub const CONTEXT: u32 = 1;
    pub const NUM_DEVICES: u32 = 2;
    pub const DEVICES: u32 = 3;
    pub const IL: u32 = 4;
    pub const BINARY_SIZES: u32 = 5;
    pub const BINARIES: u32 = 6;
}

/// `UR_PROGRAM_METADATA_TYPE_`
pub mod program_metadata_type {
    pub const UINT32: u32 = 0;
    pub const UINT64: u32 = 1;
}

/// `UR_QUEUE_FLAG_`
pub mod queue_flag {
    pub const OUT_OF_ORDER_EXEC_MODE_ENABLE: u32 = 1;
    pub const PROFILING_ENABLE: u32 = 1 << 1;
    pub const PRIORITY_HIGH: u32 = 1 << 6;
    pub const USE_DEFAULT_STREAM: u32 = 1 << 9;
    pub const SYNC_WITH_DEFAULT_STREAM: u32 = 1 << 10;
}

/// `UR_QUEUE_INFO_`
pub mod queue_info {
    pub const CONTEXT: u32 = 0;
    pub const DEVICE: u32 = 1;
    pub const FLAGS: u32 = 3;
    pub const REFERENCE_COUNT: u32 = 4;
    pub const EMPTY: u32 = 6;
}

/// `UR_RESULT_ERROR_`
pub mod result_error {
    pub const INVALID_OPERATION: u32 = 1;
    pub const INVALID_VALUE: u32 = 4;
    pub const INVALID_BINARY: u32 = 7;
    pub const INVALID_WORK_GROUP_SIZE: u32 = 15;
    pub const PROFILING_INFO_NOT_AVAILABLE: u32 = 17;
    pub const INVALID_DEVICE: u32 = 19;
    pub const INVALID_WORK_DIMENSION: u32 = 26;
    pub const INVALID_KERNEL_NAME: u32 = 29;
    pub const OUT_OF_DEVICE_MEMORY: u32 = 39;
    pub const OUT_OF_RESOURCES: u32 = 40;
    pub const PROGRAM_BUILD_FAILURE: u32 = 41;
    pub const UNSUPPORTED_VERSION: u32 = 43;
    pub const UNSUPPORTED_FEATURE: u32 = 44;
    pub const INVALID_NULL_HANDLE: u32 = 46;
    pub const INVALID_NULL_POINTER: u32 = 48;
    pub const INVALID_SIZE: u32 = 49;
    pub const UNSUPPORTED_ENUMERATION: u32 = 54;
    pub const INVALID_GLOBAL_NAME: u32 = 57;
    pub const ADAPTER_SPECIFIC: u32 = 66;
}

/// `UR_STRUCTURE_TYPE_`
pub mod structure_type {
    pub const USM_POOL_LIMITS_DESC: u32 = 11;
    pub const EXP_COMMAND_BUFFER_DESC: u32 = 0x1000;
}

/// `UR_USM_ADVICE_FLAG_`
pub mod usm_advice_flag {
    pub const DEFAULT: u32 = 1;
    pub const SET_READ_MOSTLY: u32 = 1 << 1;
    pub const CLEAR_READ_MOSTLY: u32 = 1 << 2;
    pub const SET_PREFERRED_LOCATION: u32 = 1 << 3;
    pub const CLEAR_PREFERRED_LOCATION: u32 = 1 << 4;
    pub const SET_ACCESSED_BY_DEVICE: u32 = 1 << 9;
    pub const CLEAR_ACCESSED_BY_DEVICE: u32 = 1 << 10;
    pub const SET_ACCESSED_BY_HOST: u32 = 1 << 11;
    pub const CLEAR_ACCESSED_BY_HOST: u32 = 1 << 12;
    pub const SET_PREFERRED_LOCATION_HOST: u32 = 1 << 13;
    pub const CLEAR_PREFERRED_LOCATION_HOST: u32 = 1 << 14;
}

/// `UR_USM_ALLOC_INFO_`
pub mod usm_alloc_info {
    pub const TYPE: u32 = 0;
    pub const BASE_PTR: u32 = 1;
    pub const SIZE: u32 = 2;
    pub const DEVICE: u32 = 3;
}

/// `UR_USM_POOL_FLAG_`
pub mod usm_pool_flag {
    pub const ZERO_INITIALIZE_BLOCK: u32 = 1;
}

/// `UR_USM_POOL_INFO_`
pub mod usm_pool_info {
    pub const RELEASE_THRESHOLD_EXP: u32 = 0x2050;
    pub const MAXIMUM_SIZE_EXP: u32 = 0x2051;
    pub const RESERVED_CURRENT_EXP: u32 = 0x2052;
    pub const RESERVED_HIGH_EXP: u32 = 0x2053;
    pub const USED_CURRENT_EXP: u32 = 0x2054;
    pub const USED_HIGH_EXP: u32 = 0x2055;
}

/// `UR_USM_TYPE_`
pub mod usm_type {
    pub const UNKNOWN: u32 = 0;
    pub const HOST: u32 = 1;
    pub const DEVICE: u32 = 2;
    pub const SHARED: u32 = 3;
}

/// `UR_VIRTUAL_MEM_ACCESS_FLAG_`
pub mod virtual_mem_access_flag {
    pub const READ_WRITE: u32 = 1 << 1;
    pub const READ_ONLY: u32 = 1 << 2;
}

/// `UR_VIRTUAL_MEM_GRANULARITY_INFO_`
pub mod virtual_mem_granularity_info {
    pub const MINIMUM: u32 = 0x30100;
    pub const RECOMMENDED: u32 = 0x30101;
}

/// `UR_VIRTUAL_MEM_INFO_`
pub mod virtual_mem_info {
    pub const ACCESS_MODE: u32 = 0;
}

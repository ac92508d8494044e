//! The constants of `cuda.h` that we use, a module for each prefix. A test compares them with it.

/// `CU_DEVICE_ATTRIBUTE_`
pub mod device_attribute {
    pub const MAX_THREADS_PER_BLOCK: u32 = 1;
    pub const MAX_BLOCK_DIM_X: u32 = 2;
    pub const MAX_BLOCK_DIM_Y: u32 = 3;
    pub const MAX_BLOCK_DIM_Z: u32 = 4;
    pub const MAX_GRID_DIM_X: u32 = 5;
    pub const MAX_GRID_DIM_Y: u32 = 6;
    pub const MAX_GRID_DIM_Z: u32 = 7;
    pub const MAX_SHARED_MEMORY_PER_BLOCK: u32 = 8;
    pub const TOTAL_CONSTANT_MEMORY: u32 = 9;
    pub const MAX_REGISTERS_PER_BLOCK: u32 = 12;
    pub const CLOCK_RATE: u32 = 13;
    pub const MULTIPROCESSOR_COUNT: u32 = 16;
    pub const INTEGRATED: u32 = 18;
    pub const ECC_ENABLED: u32 = 32;
    pub const PCI_DEVICE_ID: u32 = 34;
    pub const MEMORY_CLOCK_RATE: u32 = 36;
    pub const GLOBAL_MEMORY_BUS_WIDTH: u32 = 37;
    pub const L2_CACHE_SIZE: u32 = 38;
    pub const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
    pub const COMPUTE_CAPABILITY_MINOR: u32 = 76;
    pub const MANAGED_MEMORY: u32 = 83;
    pub const HOST_NATIVE_ATOMIC_SUPPORTED: u32 = 86;
    pub const PAGEABLE_MEMORY_ACCESS: u32 = 88;
    pub const CONCURRENT_MANAGED_ACCESS: u32 = 89;
    pub const COOPERATIVE_LAUNCH: u32 = 95;
    pub const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: u32 = 97;
    pub const VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: u32 = 102;
    pub const MEMORY_POOLS_SUPPORTED: u32 = 115;
}

/// `CU_DEVICE_P2P_ATTRIBUTE_`
pub mod device_p2p_attribute {
    pub const ACCESS_SUPPORTED: u32 = 2;
    pub const NATIVE_ATOMIC_SUPPORTED: u32 = 3;
}

/// `CUDA_ERROR_`
pub mod error {
    pub const INVALID_VALUE: u32 = 1;
    pub const OUT_OF_MEMORY: u32 = 2;
    pub const STUB_LIBRARY: u32 = 34;
    pub const NO_BINARY_FOR_GPU: u32 = 209;
    pub const UNSUPPORTED_PTX_VERSION: u32 = 222;
    pub const NOT_FOUND: u32 = 500;
    pub const NOT_READY: u32 = 600;
    pub const NOT_SUPPORTED: u32 = 801;
}

/// `CU_EVENT_`
pub mod event {
    pub const DEFAULT: u32 = 0;
    pub const DISABLE_TIMING: u32 = 2;
}

/// `CU_FUNC_ATTRIBUTE_`
pub mod func_attribute {
    pub const MAX_THREADS_PER_BLOCK: u32 = 0;
    pub const SHARED_SIZE_BYTES: u32 = 1;
    pub const LOCAL_SIZE_BYTES: u32 = 3;
    pub const NUM_REGS: u32 = 4;
    pub const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
}

/// `CU_JIT_`
pub mod jit {
    pub const ERROR_LOG_BUFFER: u32 = 5;
    pub const ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
}

/// `CU_MEM_ACCESS_FLAGS_PROT_`
pub mod mem_access_flags_prot {
    pub const NONE: u32 = 0;
    pub const READ: u32 = 1;
    pub const READWRITE: u32 = 3;
}

/// `CU_MEM_ADVISE_`
pub mod mem_advise {
    pub const SET_READ_MOSTLY: u32 = 1;
    pub const UNSET_READ_MOSTLY: u32 = 2;
    pub const SET_PREFERRED_LOCATION: u32 = 3;
    pub const UNSET_PREFERRED_LOCATION: u32 = 4;
    pub const SET_ACCESSED_BY: u32 = 5;
    pub const UNSET_ACCESSED_BY: u32 = 6;
}

/// `CU_MEM_ALLOC_GRANULARITY_`
pub mod mem_alloc_granularity {
    pub const MINIMUM: u32 = 0;
    pub const RECOMMENDED: u32 = 1;
}

/// `CU_MEM_ALLOCATION_TYPE_`
pub mod mem_allocation_type {
    pub const PINNED: u32 = 1;
}

/// `CU_MEM_ATTACH_`
pub mod mem_attach {
    pub const GLOBAL: u32 = 1;
}

/// `CU_MEM_LOCATION_TYPE_`
pub mod mem_location_type {
    pub const DEVICE: u32 = 1;
}

/// `CU_MEMHOSTALLOC_`
pub mod memhostalloc {
    pub const PORTABLE: u32 = 1;
    pub const DEVICEMAP: u32 = 2;
}

/// `CU_MEMORYTYPE_`
pub mod memorytype {
    pub const HOST: u32 = 1;
    pub const DEVICE: u32 = 2;
    pub const UNIFIED: u32 = 4;
}

/// `CU_MEMPOOL_ATTR_`
pub mod mempool_attr {
    pub const RELEASE_THRESHOLD: u32 = 4;
    pub const RESERVED_MEM_CURRENT: u32 = 5;
    pub const RESERVED_MEM_HIGH: u32 = 6;
    pub const USED_MEM_CURRENT: u32 = 7;
    pub const USED_MEM_HIGH: u32 = 8;
}

/// `CU_POINTER_ATTRIBUTE_`
pub mod pointer_attribute {
    pub const MEMORY_TYPE: u32 = 2;
    pub const IS_MANAGED: u32 = 8;
    pub const DEVICE_ORDINAL: u32 = 9;
    pub const RANGE_START_ADDR: u32 = 11;
    pub const RANGE_SIZE: u32 = 12;
}

/// `CU_STREAM_`
pub mod stream {
    pub const DEFAULT: u32 = 0;
    pub const NON_BLOCKING: u32 = 1;
}

/// `UR_BACKEND_`
pub mod ur_backend {
    pub const CUDA: u32 = 3;
}

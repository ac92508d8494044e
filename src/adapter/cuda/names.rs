//! The constants of `cuda.h` that we use, and CUDA's number in `ur_api.h`. A test compares them with those.

constants! {
    device_attribute: "CU_DEVICE_ATTRIBUTE_" {
        MAX_THREADS_PER_BLOCK = 1,
        MAX_BLOCK_DIM_X = 2,
        MAX_BLOCK_DIM_Y = 3,
        MAX_BLOCK_DIM_Z = 4,
        MAX_GRID_DIM_X = 5,
        MAX_GRID_DIM_Y = 6,
        MAX_GRID_DIM_Z = 7,
        MAX_SHARED_MEMORY_PER_BLOCK = 8,
        TOTAL_CONSTANT_MEMORY = 9,
        MAX_REGISTERS_PER_BLOCK = 12,
        CLOCK_RATE = 13,
        MULTIPROCESSOR_COUNT = 16,
        INTEGRATED = 18,
        ECC_ENABLED = 32,
        PCI_DEVICE_ID = 34,
        MEMORY_CLOCK_RATE = 36,
        GLOBAL_MEMORY_BUS_WIDTH = 37,
        L2_CACHE_SIZE = 38,
        COMPUTE_CAPABILITY_MAJOR = 75,
        COMPUTE_CAPABILITY_MINOR = 76,
        MANAGED_MEMORY = 83,
        HOST_NATIVE_ATOMIC_SUPPORTED = 86,
        PAGEABLE_MEMORY_ACCESS = 88,
        CONCURRENT_MANAGED_ACCESS = 89,
        COOPERATIVE_LAUNCH = 95,
        MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
        VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED = 102,
        MEMORY_POOLS_SUPPORTED = 115,
        CLUSTER_LAUNCH = 120,
    }

    launch_attribute: "CU_LAUNCH_ATTRIBUTE_" {
        COOPERATIVE = 2,
        CLUSTER_DIMENSION = 4,
    }

    device_p2p_attribute: "CU_DEVICE_P2P_ATTRIBUTE_" {
        ACCESS_SUPPORTED = 2,
        NATIVE_ATOMIC_SUPPORTED = 3,
    }

    error: "CUDA_ERROR_" {
        INVALID_VALUE = 1,
        OUT_OF_MEMORY = 2,
        STUB_LIBRARY = 34,
        NO_BINARY_FOR_GPU = 209,
        UNSUPPORTED_PTX_VERSION = 222,
        NOT_FOUND = 500,
        NOT_READY = 600,
    }

    event: "CU_EVENT_" {
        DEFAULT = 0,
        DISABLE_TIMING = 2,
    }

    func_attribute: "CU_FUNC_ATTRIBUTE_" {
        MAX_THREADS_PER_BLOCK = 0,
        SHARED_SIZE_BYTES = 1,
        LOCAL_SIZE_BYTES = 3,
        NUM_REGS = 4,
        MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    }

    jit: "CU_JIT_" {
        ERROR_LOG_BUFFER = 5,
        ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    }

    mem_access_flags_prot: "CU_MEM_ACCESS_FLAGS_PROT_" {
        NONE = 0,
        READ = 1,
        READWRITE = 3,
    }

    mem_advise: "CU_MEM_ADVISE_" {
        SET_READ_MOSTLY = 1,
        UNSET_READ_MOSTLY = 2,
        SET_PREFERRED_LOCATION = 3,
        UNSET_PREFERRED_LOCATION = 4,
        SET_ACCESSED_BY = 5,
        UNSET_ACCESSED_BY = 6,
    }

    mem_alloc_granularity: "CU_MEM_ALLOC_GRANULARITY_" {
        MINIMUM = 0,
        RECOMMENDED = 1,
    }

    mem_allocation_type: "CU_MEM_ALLOCATION_TYPE_" {
        PINNED = 1,
    }

    mem_attach: "CU_MEM_ATTACH_" {
        GLOBAL = 1,
    }

    mem_location_type: "CU_MEM_LOCATION_TYPE_" {
        DEVICE = 1,
    }

    memhostalloc: "CU_MEMHOSTALLOC_" {
        PORTABLE = 1,
        DEVICEMAP = 2,
    }

    memorytype: "CU_MEMORYTYPE_" {
        HOST = 1,
        DEVICE = 2,
        UNIFIED = 4,
    }

    mempool_attr: "CU_MEMPOOL_ATTR_" {
        RELEASE_THRESHOLD = 4,
        RESERVED_MEM_CURRENT = 5,
        RESERVED_MEM_HIGH = 6,
        USED_MEM_CURRENT = 7,
        USED_MEM_HIGH = 8,
    }

    pointer_attribute: "CU_POINTER_ATTRIBUTE_" {
        MEMORY_TYPE = 2,
        IS_MANAGED = 8,
        DEVICE_ORDINAL = 9,
        RANGE_START_ADDR = 11,
        RANGE_SIZE = 12,
    }

    stream: "CU_STREAM_" {
        DEFAULT = 0,
        NON_BLOCKING = 1,
    }

    ur_backend: "UR_BACKEND_" {
        CUDA = 3,
    }
}

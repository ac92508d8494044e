//! The constants of HIP's headers that we use, and HIP's number in `ur_api.h`. A test compares them with those.

constants! {
    device_attribute: "hipDeviceAttribute" {
        ECC_ENABLED as EccEnabled = 0,
        CLOCK_RATE as ClockRate = 5,
        CONCURRENT_MANAGED_ACCESS as ConcurrentManagedAccess = 9,
        HOST_NATIVE_ATOMIC_SUPPORTED as HostNativeAtomicSupported = 15,
        INTEGRATED as Integrated = 16,
        L2_CACHE_SIZE as L2CacheSize = 19,
        MANAGED_MEMORY as ManagedMemory = 24,
        MAX_BLOCK_DIM_X as MaxBlockDimX = 26,
        MAX_BLOCK_DIM_Y as MaxBlockDimY = 27,
        MAX_BLOCK_DIM_Z as MaxBlockDimZ = 28,
        MAX_GRID_DIM_X as MaxGridDimX = 29,
        MAX_THREADS_PER_BLOCK as MaxThreadsPerBlock = 56,
        GLOBAL_MEMORY_BUS_WIDTH as MemoryBusWidth = 59,
        MEMORY_CLOCK_RATE as MemoryClockRate = 60,
        MULTIPROCESSOR_COUNT as MultiprocessorCount = 63,
        PAGEABLE_MEMORY_ACCESS as PageableMemoryAccess = 65,
        MAX_REGISTERS_PER_BLOCK as MaxRegistersPerBlock = 71,
        MAX_SHARED_MEMORY_PER_BLOCK as MaxSharedMemoryPerBlock = 74,
        TOTAL_CONSTANT_MEMORY as TotalConstantMemory = 83,
        WARP_SIZE as WarpSize = 87,
        MEMORY_POOLS_SUPPORTED as MemoryPoolsSupported = 88,
        VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED as VirtualMemoryManagementSupported = 89,
    }

    device_p2p_attribute: "hipDevP2PAttr" {
        ACCESS_SUPPORTED as AccessSupported = 1,
        NATIVE_ATOMIC_SUPPORTED as NativeAtomicSupported = 2,
    }

    error: "hipError" {
        INVALID_VALUE as InvalidValue = 1,
        OUT_OF_MEMORY as OutOfMemory = 2,
        DEINITIALIZED as Deinitialized = 4,
        NOT_FOUND as NotFound = 500,
        NOT_READY as NotReady = 600,
    }

    event: "hipEvent" {
        DEFAULT as Default = 0,
        DISABLE_TIMING as DisableTiming = 2,
    }

    func_attribute: "HIP_FUNC_ATTRIBUTE_" {
        MAX_THREADS_PER_BLOCK = 0,
        SHARED_SIZE_BYTES = 1,
        LOCAL_SIZE_BYTES = 3,
        NUM_REGS = 4,
    }

    mem_access_flags_prot: "hipMemAccessFlagsProt" {
        NONE as None = 0,
        READ as Read = 1,
        READWRITE as ReadWrite = 3,
    }

    mem_advise: "hipMemAdvise" {
        SET_READ_MOSTLY as SetReadMostly = 1,
        UNSET_READ_MOSTLY as UnsetReadMostly = 2,
        SET_PREFERRED_LOCATION as SetPreferredLocation = 3,
        UNSET_PREFERRED_LOCATION as UnsetPreferredLocation = 4,
        SET_ACCESSED_BY as SetAccessedBy = 5,
        UNSET_ACCESSED_BY as UnsetAccessedBy = 6,
    }

    mem_alloc_granularity: "hipMemAllocationGranularity" {
        MINIMUM as Minimum = 0,
        RECOMMENDED as Recommended = 1,
    }

    mem_allocation_type: "hipMemAllocationType" {
        PINNED as Pinned = 1,
    }

    mem_attach: "hipMemAttach" {
        GLOBAL as Global = 1,
    }

    mem_location_type: "hipMemLocationType" {
        DEVICE as Device = 1,
    }

    memcpy: "hipMemcpy" {
        DEFAULT as Default = 4,
    }

    memhostalloc: "hipHostMalloc" {
        PORTABLE as Portable = 1,
        DEVICEMAP as Mapped = 2,
    }

    memorytype: "hipMemoryType" {
        HOST as Host = 1,
        DEVICE as Device = 2,
        MANAGED as Managed = 3,
    }

    mempool_attr: "hipMemPoolAttr" {
        RELEASE_THRESHOLD as ReleaseThreshold = 4,
        RESERVED_MEM_CURRENT as ReservedMemCurrent = 5,
        RESERVED_MEM_HIGH as ReservedMemHigh = 6,
        USED_MEM_CURRENT as UsedMemCurrent = 7,
        USED_MEM_HIGH as UsedMemHigh = 8,
    }

    stream: "hipStream" {
        DEFAULT as Default = 0,
        NON_BLOCKING as NonBlocking = 1,
    }

    ur_backend: "UR_BACKEND_" {
        HIP = 4,
    }
}

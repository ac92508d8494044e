//! The constants of `ur_api.h` that we use, a module for each prefix. A test compares them with it.

constants! {
    adapter_info: "UR_ADAPTER_INFO_" {
        BACKEND = 0,
        REFERENCE_COUNT = 1,
        VERSION = 2,
    }

    context_info: "UR_CONTEXT_INFO_" {
        NUM_DEVICES = 0,
        DEVICES = 1,
        REFERENCE_COUNT = 2,
        USM_MEMCPY2D_SUPPORT = 3,
        USM_FILL2D_SUPPORT = 4,
    }

    device_command_buffer_update_capability_flag: "UR_DEVICE_COMMAND_BUFFER_UPDATE_CAPABILITY_FLAG_" {
        KERNEL_ARGUMENTS = 1,
        LOCAL_WORK_SIZE = 1 << 1,
        GLOBAL_WORK_SIZE = 1 << 2,
        GLOBAL_WORK_OFFSET = 1 << 3,
        KERNEL_HANDLE = 1 << 4,
    }

    device_exec_capability_flag: "UR_DEVICE_EXEC_CAPABILITY_FLAG_" {
        KERNEL = 1,
    }

    device_fp_capability_flag: "UR_DEVICE_FP_CAPABILITY_FLAG_" {
        CORRECTLY_ROUNDED_DIVIDE_SQRT = 1,
        ROUND_TO_NEAREST = 1 << 1,
        ROUND_TO_ZERO = 1 << 2,
        ROUND_TO_INF = 1 << 3,
        INF_NAN = 1 << 4,
        DENORM = 1 << 5,
        FMA = 1 << 6,
    }

    device_info: "UR_DEVICE_INFO_" {
        TYPE = 0,
        VENDOR_ID = 1,
        DEVICE_ID = 2,
        MAX_COMPUTE_UNITS = 3,
        MAX_WORK_ITEM_DIMENSIONS = 4,
        MAX_WORK_ITEM_SIZES = 5,
        MAX_WORK_GROUP_SIZE = 6,
        SINGLE_FP_CONFIG = 7,
        HALF_FP_CONFIG = 8,
        DOUBLE_FP_CONFIG = 9,
        QUEUE_PROPERTIES = 10,
        PREFERRED_VECTOR_WIDTH_CHAR = 11,
        PREFERRED_VECTOR_WIDTH_DOUBLE = 16,
        PREFERRED_VECTOR_WIDTH_HALF = 17,
        NATIVE_VECTOR_WIDTH_CHAR = 18,
        NATIVE_VECTOR_WIDTH_DOUBLE = 23,
        NATIVE_VECTOR_WIDTH_HALF = 24,
        MAX_CLOCK_FREQUENCY = 25,
        MEMORY_CLOCK_RATE = 26,
        ADDRESS_BITS = 27,
        MAX_MEM_ALLOC_SIZE = 28,
        IMAGE_SUPPORT = 29,
        MAX_READ_IMAGE_ARGS = 30,
        MAX_READ_WRITE_IMAGE_ARGS = 32,
        IMAGE2D_MAX_WIDTH = 33,
        IMAGE_MAX_ARRAY_SIZE = 39,
        MAX_SAMPLERS = 40,
        MAX_PARAMETER_SIZE = 41,
        MEM_BASE_ADDR_ALIGN = 42,
        GLOBAL_MEM_CACHE_TYPE = 43,
        GLOBAL_MEM_CACHELINE_SIZE = 44,
        GLOBAL_MEM_CACHE_SIZE = 45,
        GLOBAL_MEM_SIZE = 46,
        GLOBAL_MEM_FREE = 47,
        MAX_CONSTANT_BUFFER_SIZE = 48,
        MAX_CONSTANT_ARGS = 49,
        LOCAL_MEM_TYPE = 50,
        LOCAL_MEM_SIZE = 51,
        ERROR_CORRECTION_SUPPORT = 52,
        HOST_UNIFIED_MEMORY = 53,
        PROFILING_TIMER_RESOLUTION = 54,
        ENDIAN_LITTLE = 55,
        AVAILABLE = 56,
        COMPILER_AVAILABLE = 57,
        LINKER_AVAILABLE = 58,
        EXECUTION_CAPABILITIES = 59,
        QUEUE_ON_DEVICE_PROPERTIES = 60,
        QUEUE_ON_HOST_PROPERTIES = 61,
        BUILT_IN_KERNELS = 62,
        PLATFORM = 63,
        REFERENCE_COUNT = 64,
        IL_VERSION = 65,
        NAME = 66,
        VENDOR = 67,
        DRIVER_VERSION = 68,
        PROFILE = 69,
        VERSION = 70,
        BACKEND_RUNTIME_VERSION = 71,
        EXTENSIONS = 72,
        PRINTF_BUFFER_SIZE = 73,
        PREFERRED_INTEROP_USER_SYNC = 74,
        PARENT_DEVICE = 75,
        SUPPORTED_PARTITIONS = 76,
        PARTITION_MAX_SUB_DEVICES = 77,
        PARTITION_AFFINITY_DOMAIN = 78,
        PARTITION_TYPE = 79,
        MAX_NUM_SUB_GROUPS = 80,
        SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS = 81,
        SUB_GROUP_SIZES_INTEL = 82,
        USM_HOST_SUPPORT = 83,
        USM_DEVICE_SUPPORT = 84,
        USM_SINGLE_SHARED_SUPPORT = 85,
        USM_CROSS_SHARED_SUPPORT = 86,
        USM_SYSTEM_SHARED_SUPPORT = 87,
        UUID = 88,
        PCI_ADDRESS = 89,
        MAX_MEMORY_BANDWIDTH = 96,
        IMAGE_SRGB = 97,
        BUILD_ON_SUBDEVICE = 98,
        ATOMIC_64 = 99,
        ATOMIC_MEMORY_ORDER_CAPABILITIES = 100,
        ATOMIC_MEMORY_SCOPE_CAPABILITIES = 101,
        ATOMIC_FENCE_ORDER_CAPABILITIES = 102,
        ATOMIC_FENCE_SCOPE_CAPABILITIES = 103,
        MAX_COMPUTE_QUEUE_INDICES = 105,
        KERNEL_SET_SPECIALIZATION_CONSTANTS = 106,
        MEMORY_BUS_WIDTH = 107,
        MAX_WORK_GROUPS_3D = 108,
        ASYNC_BARRIER = 109,
        MEM_CHANNEL_SUPPORT = 110,
        HOST_PIPE_READ_WRITE_SUPPORT = 111,
        MAX_REGISTERS_PER_WORK_GROUP = 112,
        VIRTUAL_MEMORY_SUPPORT = 114,
        ESIMD_SUPPORT = 115,
        COMPONENT_DEVICES = 116,
        COMPOSITE_DEVICE = 117,
        GLOBAL_VARIABLE_SUPPORT = 118,
        USM_POOL_SUPPORT = 119,
        NUM_COMPUTE_UNITS = 120,
        PROGRAM_SET_SPECIALIZATION_CONSTANTS = 121,
        USE_NATIVE_ASSERT = 122,
        BFLOAT16_CONVERSIONS_NATIVE = 127,
        KERNEL_LAUNCH_CAPABILITIES = 128,
        COMMAND_BUFFER_SUPPORT_EXP = 0x1000,
        COMMAND_BUFFER_UPDATE_CAPABILITIES_EXP = 0x1001,
        COMMAND_BUFFER_EVENT_SUPPORT_EXP = 0x1002,
        COMMAND_BUFFER_SUBGRAPH_SUPPORT_EXP = 0x1003,
        BINDLESS_IMAGES_SUPPORT_EXP = 0x2000,
        BINDLESS_IMAGES_2D_USM_SUPPORT_EXP = 0x2003,
        MIPMAP_SUPPORT_EXP = 0x2008,
        MIPMAP_ANISOTROPY_SUPPORT_EXP = 0x2009,
        MIPMAP_LEVEL_REFERENCE_SUPPORT_EXP = 0x200b,
        BINDLESS_SAMPLED_IMAGE_FETCH_3D_SUPPORT_EXP = 0x2017,
        TIMESTAMP_RECORDING_SUPPORT_EXP = 0x2018,
        IMAGE_ARRAY_SUPPORT_EXP = 0x2019,
        BINDLESS_IMAGES_GATHER_SUPPORT_EXP = 0x201d,
        ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP = 0x2020,
        LOW_POWER_EVENTS_SUPPORT_EXP = 0x2021,
        ASYNC_USM_ALLOCATIONS_SUPPORT_EXP = 0x2050,
        USM_P2P_SUPPORT_EXP = 0x4000,
        MULTI_DEVICE_COMPILE_SUPPORT_EXP = 0x6000,
        USM_CONTEXT_MEMCPY_SUPPORT_EXP = 0x7000,
        MEMORY_EXPORT_EXPORTABLE_DEVICE_MEM_EXP = 0x8000,
    }

    device_local_mem_type: "UR_DEVICE_LOCAL_MEM_TYPE_" {
        LOCAL = 1,
    }

    device_mem_cache_type: "UR_DEVICE_MEM_CACHE_TYPE_" {
        READ_WRITE_CACHE = 2,
    }

    device_type: "UR_DEVICE_TYPE_" {
        DEFAULT = 1,
        ALL = 2,
        GPU = 3,
    }

    device_usm_access_capability_flag: "UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_" {
        ACCESS = 1,
        ATOMIC_ACCESS = 1 << 1,
        CONCURRENT_ACCESS = 1 << 2,
        ATOMIC_CONCURRENT_ACCESS = 1 << 3,
    }

    event_info: "UR_EVENT_INFO_" {
        CONTEXT = 1,
        COMMAND_EXECUTION_STATUS = 3,
        REFERENCE_COUNT = 4,
    }

    event_status: "UR_EVENT_STATUS_" {
        COMPLETE = 0,
        SUBMITTED = 2,
    }

    exp_command_buffer_info: "UR_EXP_COMMAND_BUFFER_INFO_" {
        REFERENCE_COUNT = 0,
        DESCRIPTOR = 1,
    }

    exp_peer_info: "UR_EXP_PEER_INFO_" {
        UR_PEER_ACCESS_SUPPORT = 0,
        UR_PEER_ATOMICS_SUPPORT = 1,
    }

    kernel_group_info: "UR_KERNEL_GROUP_INFO_" {
        GLOBAL_WORK_SIZE = 0,
        WORK_GROUP_SIZE = 1,
        COMPILE_WORK_GROUP_SIZE = 2,
        LOCAL_MEM_SIZE = 3,
        PREFERRED_WORK_GROUP_SIZE_MULTIPLE = 4,
        PRIVATE_MEM_SIZE = 5,
        COMPILE_MAX_WORK_GROUP_SIZE = 6,
        COMPILE_MAX_LINEAR_WORK_GROUP_SIZE = 7,
    }

    kernel_info: "UR_KERNEL_INFO_" {
        FUNCTION_NAME = 0,
        NUM_ARGS = 1,
        REFERENCE_COUNT = 2,
        CONTEXT = 3,
        PROGRAM = 4,
        ATTRIBUTES = 5,
        NUM_REGS = 6,
    }

    kernel_launch_properties_flag: "UR_KERNEL_LAUNCH_PROPERTIES_FLAG_" {
        COOPERATIVE = 1,
        CLUSTER_DIMENSION = 1 << 1,
        WORK_GROUP_MEMORY = 1 << 2,
    }

    kernel_launch_property_id: "UR_KERNEL_LAUNCH_PROPERTY_ID_" {
        IGNORE = 0,
        COOPERATIVE = 1,
        CLUSTER_DIMENSION = 2,
        WORK_GROUP_MEMORY = 3,
        OPPORTUNISTIC_QUEUE_SERIALIZE = 4,
    }

    kernel_sub_group_info: "UR_KERNEL_SUB_GROUP_INFO_" {
        MAX_SUB_GROUP_SIZE = 0,
        MAX_NUM_SUB_GROUPS = 1,
        COMPILE_NUM_SUB_GROUPS = 2,
        SUB_GROUP_SIZE_INTEL = 3,
    }

    map_flag: "UR_MAP_FLAG_" {
        READ = 1,
        WRITE_INVALIDATE_REGION = 1 << 2,
    }

    mem_flag: "UR_MEM_FLAG_" {
        READ_ONLY = 1 << 2,
        USE_HOST_POINTER = 1 << 3,
        ALLOC_COPY_HOST_POINTER = 1 << 5,
    }

    mem_info: "UR_MEM_INFO_" {
        SIZE = 0,
        CONTEXT = 1,
        REFERENCE_COUNT = 2,
    }

    memory_order_capability_flag: "UR_MEMORY_ORDER_CAPABILITY_FLAG_" {
        RELAXED = 1,
        ACQUIRE = 1 << 1,
        RELEASE = 1 << 2,
        ACQ_REL = 1 << 3,
        SEQ_CST = 1 << 4,
    }

    memory_scope_capability_flag: "UR_MEMORY_SCOPE_CAPABILITY_FLAG_" {
        WORK_ITEM = 1,
        SUB_GROUP = 1 << 1,
        WORK_GROUP = 1 << 2,
        DEVICE = 1 << 3,
        SYSTEM = 1 << 4,
    }

    physical_mem_info: "UR_PHYSICAL_MEM_INFO_" {
        CONTEXT = 0,
        DEVICE = 1,
        SIZE = 2,
        REFERENCE_COUNT = 4,
    }

    platform_info: "UR_PLATFORM_INFO_" {
        NAME = 1,
        VENDOR_NAME = 2,
        VERSION = 3,
        EXTENSIONS = 4,
        PROFILE = 5,
        BACKEND = 6,
        ADAPTER = 7,
    }

    profiling_info: "UR_PROFILING_INFO_" {
        COMMAND_QUEUED = 0,
        COMMAND_SUBMIT = 1,
        COMMAND_START = 2,
        COMMAND_END = 3,
        COMMAND_COMPLETE = 4,
    }

    program_binary_type: "UR_PROGRAM_BINARY_TYPE_" {
        NONE = 0,
        COMPILED_OBJECT = 1,
        EXECUTABLE = 3,
    }

    program_build_info: "UR_PROGRAM_BUILD_INFO_" {
        STATUS = 0,
        OPTIONS = 1,
        LOG = 2,
        BINARY_TYPE = 3,
    }

    program_build_status: "UR_PROGRAM_BUILD_STATUS_" {
        NONE = 0,
        ERROR = 1,
        SUCCESS = 2,
    }

    program_info: "UR_PROGRAM_INFO_" {
        REFERENCE_COUNT = 0,
        CONTEXT = 1,
        NUM_DEVICES = 2,
        DEVICES = 3,
        IL = 4,
        BINARY_SIZES = 5,
        BINARIES = 6,
    }

    program_metadata_type: "UR_PROGRAM_METADATA_TYPE_" {
        UINT32 = 0,
        UINT64 = 1,
    }

    queue_flag: "UR_QUEUE_FLAG_" {
        OUT_OF_ORDER_EXEC_MODE_ENABLE = 1,
        PROFILING_ENABLE = 1 << 1,
        PRIORITY_HIGH = 1 << 6,
        USE_DEFAULT_STREAM = 1 << 9,
        SYNC_WITH_DEFAULT_STREAM = 1 << 10,
    }

    queue_info: "UR_QUEUE_INFO_" {
        CONTEXT = 0,
        DEVICE = 1,
        FLAGS = 3,
        REFERENCE_COUNT = 4,
        EMPTY = 6,
    }

    result_error: "UR_RESULT_ERROR_" {
        INVALID_OPERATION = 1,
        INVALID_VALUE = 4,
        INVALID_BINARY = 7,
        INVALID_WORK_GROUP_SIZE = 15,
        PROFILING_INFO_NOT_AVAILABLE = 17,
        INVALID_DEVICE = 19,
        INVALID_WORK_DIMENSION = 26,
        INVALID_KERNEL_NAME = 29,
        OUT_OF_DEVICE_MEMORY = 39,
        OUT_OF_RESOURCES = 40,
        PROGRAM_BUILD_FAILURE = 41,
        UNSUPPORTED_VERSION = 43,
        UNSUPPORTED_FEATURE = 44,
        INVALID_NULL_HANDLE = 46,
        INVALID_NULL_POINTER = 48,
        INVALID_SIZE = 49,
        UNSUPPORTED_ENUMERATION = 54,
        INVALID_GLOBAL_NAME = 57,
        ADAPTER_SPECIFIC = 66,
    }

    structure_type: "UR_STRUCTURE_TYPE_" {
        USM_POOL_LIMITS_DESC = 11,
        EXP_COMMAND_BUFFER_DESC = 0x1000,
    }

    usm_advice_flag: "UR_USM_ADVICE_FLAG_" {
        DEFAULT = 1,
        SET_READ_MOSTLY = 1 << 1,
        CLEAR_READ_MOSTLY = 1 << 2,
        SET_PREFERRED_LOCATION = 1 << 3,
        CLEAR_PREFERRED_LOCATION = 1 << 4,
        SET_ACCESSED_BY_DEVICE = 1 << 9,
        CLEAR_ACCESSED_BY_DEVICE = 1 << 10,
        SET_ACCESSED_BY_HOST = 1 << 11,
        CLEAR_ACCESSED_BY_HOST = 1 << 12,
        SET_PREFERRED_LOCATION_HOST = 1 << 13,
        CLEAR_PREFERRED_LOCATION_HOST = 1 << 14,
    }

    usm_alloc_info: "UR_USM_ALLOC_INFO_" {
        TYPE = 0,
        BASE_PTR = 1,
        SIZE = 2,
        DEVICE = 3,
    }

    usm_pool_flag: "UR_USM_POOL_FLAG_" {
        ZERO_INITIALIZE_BLOCK = 1,
    }

    usm_pool_info: "UR_USM_POOL_INFO_" {
        RELEASE_THRESHOLD_EXP = 0x2050,
        MAXIMUM_SIZE_EXP = 0x2051,
        RESERVED_CURRENT_EXP = 0x2052,
        RESERVED_HIGH_EXP = 0x2053,
        USED_CURRENT_EXP = 0x2054,
        USED_HIGH_EXP = 0x2055,
    }

    usm_type: "UR_USM_TYPE_" {
        UNKNOWN = 0,
        HOST = 1,
        DEVICE = 2,
        SHARED = 3,
    }

    virtual_mem_access_flag: "UR_VIRTUAL_MEM_ACCESS_FLAG_" {
        READ_WRITE = 1 << 1,
        READ_ONLY = 1 << 2,
    }

    virtual_mem_granularity_info: "UR_VIRTUAL_MEM_GRANULARITY_INFO_" {
        MINIMUM = 0x30100,
        RECOMMENDED = 0x30101,
    }

    virtual_mem_info: "UR_VIRTUAL_MEM_INFO_" {
        ACCESS_MODE = 0,
    }
}

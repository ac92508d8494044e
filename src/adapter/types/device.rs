//! What a back end tells about a GPU.

/// What is read once, when the GPU is found.
pub struct Properties {
    /// The runtime tells the architecture from this.
    pub version: String,
    pub sub_group_size: usize,
    /// The most work-items in a work-group.
    pub max_threads: usize,
    /// The same for each dimension.
    pub max_block: [usize; 3],
    /// The most work-groups in each dimension.
    pub max_grid: [usize; 3],
    /// The most local memory that a work-group can have.
    pub max_local_bytes: usize,
    pub max_parameter_bytes: usize,
    pub max_constant_arguments: u32,
    pub printf_buffer_bytes: usize,
    pub cache_line_bytes: u32,
    pub timer_nanoseconds: usize,
    pub has_half: bool,
    pub has_64_bit_atomics: bool,
    /// Whether atomics can be sequentially consistent, and have the scope of the system.
    pub has_full_memory_model: bool,
    /// Whether sub-groups make progress independently.
    pub has_independent_progress: bool,
    pub has_async_barrier: bool,
}

/// A number that is read on request, since a driver may be slow to give it or may not know it.
#[derive(Clone, Copy)]
pub enum Quantity {
    PciDeviceId,
    ComputeUnits,
    ClockKilohertz,
    RegistersPerWorkGroup,
    CacheBytes,
    ConstantBytes,
    MemoryClockKilohertz,
    MemoryBusBits,
}

/// A GPU lacks one that its driver does not know.
#[derive(Clone, Copy)]
pub enum Feature {
    CooperativeLaunch,
    Clusters,
    ErrorCorrection,
    /// Its memory is the host's.
    Integrated,
    /// Its atomics on host memory are atomic to the host too.
    HostAtomics,
    SharedUsm,
    /// The host may use shared USM while a kernel runs.
    ConcurrentSharedUsm,
    /// Kernels can use memory from `malloc`.
    SystemUsm,
    VirtualMemory,
    MemoryPools,
}

/// What one GPU can do with the memory of another.
#[derive(Clone, Copy)]
pub enum PeerFeature {
    Access,
    Atomics,
}

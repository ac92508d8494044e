//! The functions that take the same arguments in CUDA and in HIP, and mean the same.

use std::ffi::c_char;

use super::handle::*;
use super::structs::*;
use crate::types::Address;

// These change no memory that Rust or a `Span` refers to. Those that take an address only look it up.
functions! {
    []
    init(flags: u32) = cuInit | hipInit;
    version(version: &mut i32) = cuDriverGetVersion | hipRuntimeGetVersion;
    error_name(code: u32, name: &mut *const c_char) = cuGetErrorName | hipDrvGetErrorName;
    error_text(code: u32, text: &mut *const c_char) = cuGetErrorString | hipDrvGetErrorString;

    device_count(count: &mut i32) = cuDeviceGetCount | hipGetDeviceCount;
    device(device: &mut i32, ordinal: i32) = cuDeviceGet | hipDeviceGet;
    device_attribute(value: &mut i32, attribute: u32, device: i32) = cuDeviceGetAttribute | hipDeviceGetAttribute;
    device_uuid(uuid: &mut [u8; 16], device: i32) = cuDeviceGetUuid_v2 | hipDeviceGetUuid;
    total_memory(bytes: &mut usize, device: i32) = cuDeviceTotalMem_v2 | hipDeviceTotalMem;
    peer_attribute(value: &mut i32, attribute: u32, from: i32, to: i32)
        = cuDeviceGetP2PAttribute | hipDeviceGetP2PAttribute;
    synchronize_device() = cuCtxSynchronize | hipDeviceSynchronize;
    priority_range(least: &mut i32, greatest: &mut i32)
        = cuCtxGetStreamPriorityRange | hipDeviceGetStreamPriorityRange;

    memory_info(free: &mut usize, total: &mut usize) = cuMemGetInfo_v2 | hipMemGetInfo;
    allocate_device(address: &mut Address, size: usize) = cuMemAlloc_v2 | hipMalloc;
    allocate_managed(address: &mut Address, size: usize, flags: u32) = cuMemAllocManaged | hipMallocManaged;
    allocate_host(address: &mut Address, size: usize, flags: u32) = cuMemHostAlloc | hipHostMalloc;
    advise(address: Address, size: usize, advice: u32, device: i32) = cuMemAdvise | hipMemAdvise;
    prefetch(address: Address, size: usize, device: i32, stream: Stream) = cuMemPrefetchAsync | hipMemPrefetchAsync;

    default_pool(pool: &mut Pool, device: i32) = cuDeviceGetDefaultMemPool | hipDeviceGetDefaultMemPool;
    create_pool(pool: &mut Pool, properties: &PoolProperties) = cuMemPoolCreate | hipMemPoolCreate;
    pool_attribute(pool: Pool, attribute: u32, value: &mut u64) = cuMemPoolGetAttribute | hipMemPoolGetAttribute;
    set_pool_attribute(pool: Pool, attribute: u32, value: &u64) = cuMemPoolSetAttribute | hipMemPoolSetAttribute;
    trim_pool(pool: Pool, bytes_to_keep: usize) = cuMemPoolTrimTo | hipMemPoolTrimTo;
    allocate_from_pool(address: &mut Address, size: usize, pool: Pool, stream: Stream)
        = cuMemAllocFromPoolAsync | hipMallocFromPoolAsync;

    granularity(bytes: &mut usize, properties: &AllocationProperties, option: u32)
        = cuMemGetAllocationGranularity | hipMemGetAllocationGranularity;
    create_physical(memory: &mut PhysicalMemory, size: usize, properties: &AllocationProperties, flags: u64)
        = cuMemCreate | hipMemCreate;
    reserve_range(start: &mut Address, size: usize, alignment: usize, hint: Address, flags: u64)
        = cuMemAddressReserve | hipMemAddressReserve;
    free_range(start: Address, size: usize) = cuMemAddressFree | hipMemAddressFree;
    map(start: Address, size: usize, offset: usize, memory: PhysicalMemory, flags: u64) = cuMemMap | hipMemMap;
    unmap(start: Address, size: usize) = cuMemUnmap | hipMemUnmap;
    access(flags: &mut u64, location: &Location, address: Address) = cuMemGetAccess | hipMemGetAccess;

    create_stream(stream: &mut Stream, flags: u32, priority: i32)
        = cuStreamCreateWithPriority | hipStreamCreateWithPriority;
    query_stream(stream: Stream) = cuStreamQuery | hipStreamQuery;
    synchronize_stream(stream: Stream) = cuStreamSynchronize | hipStreamSynchronize;
    wait_for_event(stream: Stream, event: Event, flags: u32) = cuStreamWaitEvent | hipStreamWaitEvent;
    create_event(event: &mut Event, flags: u32) = cuEventCreate | hipEventCreateWithFlags;
    record_event(event: Event, stream: Stream) = cuEventRecord | hipEventRecord;
    query_event(event: Event) = cuEventQuery | hipEventQuery;
    synchronize_event(event: Event) = cuEventSynchronize | hipEventSynchronize;
    elapsed_time(milliseconds: &mut f32, start: Event, end: Event) = cuEventElapsedTime | hipEventElapsedTime;

    function_attribute(value: &mut i32, attribute: u32, function: Function) = cuFuncGetAttribute | hipFuncGetAttribute;
    occupancy(blocks: &mut i32, function: Function, threads: i32, local_bytes: usize)
        = cuOccupancyMaxActiveBlocksPerMultiprocessor | hipModuleOccupancyMaxActiveBlocksPerMultiprocessor;

    create_graph(graph: &mut Graph, flags: u32) = cuGraphCreate | hipGraphCreate;
}

// These destroy an object, follow a pointer, run a kernel, or may not be called from two threads.
functions! {
    [unsafe]
    device_name(name: *mut c_char, length: i32, device: i32) = cuDeviceGetName | hipDeviceGetName;
    pci_address(id: *mut c_char, length: i32, device: i32) = cuDeviceGetPCIBusId | hipDeviceGetPCIBusId;

    free(address: Address) = cuMemFree_v2 | hipFree;
    free_host(address: Address) = cuMemFreeHost | hipHostFree;
    free_after(address: Address, stream: Stream) = cuMemFreeAsync | hipFreeAsync;
    destroy_pool(pool: Pool) = cuMemPoolDestroy | hipMemPoolDestroy;
    release_physical(memory: PhysicalMemory) = cuMemRelease | hipMemRelease;
    set_access(start: Address, size: usize, descriptions: *const AccessDescription, count: usize)
        = cuMemSetAccess | hipMemSetAccess;

    set_8_bits(to: Address, value: u8, count: usize, stream: Stream) = cuMemsetD8Async | hipMemsetD8Async;
    set_16_bits(to: Address, value: u16, count: usize, stream: Stream) = cuMemsetD16Async | hipMemsetD16Async;
    set_32_bits(to: Address, value: u32, count: usize, stream: Stream) = cuMemsetD32Async | hipMemsetD32Async;

    destroy_stream(stream: Stream) = cuStreamDestroy_v2 | hipStreamDestroy;
    destroy_event(event: Event) = cuEventDestroy_v2 | hipEventDestroy;

    unload_module(module: Module) = cuModuleUnload | hipModuleUnload;
    function(function: &mut Function, module: Module, name: *const c_char) = cuModuleGetFunction | hipModuleGetFunction;
    global(address: &mut Address, size: &mut usize, module: Module, name: *const c_char)
        = cuModuleGetGlobal_v2 | hipModuleGetGlobal;
    launch(function: Function, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32, z: u32, local_bytes: u32,
        stream: Stream, arguments: *const Address, extra: usize) = cuLaunchKernel | hipModuleLaunchKernel;

    destroy_graph(graph: Graph) = cuGraphDestroy | hipGraphDestroy;
    add_empty_node(node: &mut Node, graph: Graph, after: *const Node, count: usize)
        = cuGraphAddEmptyNode | hipGraphAddEmptyNode;
    add_child_node(node: &mut Node, graph: Graph, after: *const Node, count: usize, child: Graph)
        = cuGraphAddChildGraphNode | hipGraphAddChildGraphNode;
    instantiate(executable: &mut Executable, graph: Graph, flags: u64)
        = cuGraphInstantiateWithFlags | hipGraphInstantiateWithFlags;
    destroy_executable(executable: Executable) = cuGraphExecDestroy | hipGraphExecDestroy;
    enable_node(executable: Executable, node: Node, enabled: u32) = cuGraphNodeSetEnabled | hipGraphNodeSetEnabled;
    launch_graph(executable: Executable, stream: Stream) = cuGraphLaunch | hipGraphLaunch;
}

// The functions that we implement, by table and position, in the order of `ur_api_funcs.def`.
//
// `exports.rs` includes this file to make the tables, and the fixtures include it to check that order.

tables! {
    urGetAdapterProcAddrTable[7] {
        0 Get: platform::adapters,
        1 Release: ignore,
        2 Retain: ignore,
        3 GetLastError: platform::last_error,
        4 GetInfo: platform::adapter_info,
        5 SetLoggerCallback: ignore,
        6 SetLoggerCallbackLevel: ignore,
    }
    urGetPlatformProcAddrTable[6] {
        0 Get: platform::platforms,
        1 GetInfo: platform::info,
        4 GetApiVersion: platform::api_version,
        5 GetBackendOption: platform::backend_option,
    }
    urGetContextProcAddrTable[7] {
        0 Create: context::create,
        1 Retain: retain::<Context>,
        2 Release: release::<Context>,
        3 GetInfo: context::info,
        4 GetNativeHandle: context::native,
        6 SetExtendedDeleter: context::at_end,
    }
    urGetEventProcAddrTable[8] {
        0 GetInfo: event::info,
        1 GetProfilingInfo: event::time,
        2 Wait: event::wait,
        3 Retain: retain::<Event>,
        4 Release: release::<Event>,
        5 GetNativeHandle: event::native,
        6 CreateWithNativeHandle: event::adopt as *const (),
    }
    urGetProgramProcAddrTable[14] {
        1 CreateWithBinary: program::create as *const (),
        2 Build: program::build,
        3 Compile: program::compile,
        4 Link: program::link,
        5 Retain: retain::<Program>,
        6 Release: release::<Program>,
        7 GetFunctionPointer: program::function,
        8 GetGlobalVariablePointer: program::global,
        9 GetInfo: program::info as *const (),
        10 GetBuildInfo: program::build_info,
        12 GetNativeHandle: program::native,
    }
    urGetProgramExpProcAddrTable[3] {
        0 BuildExp: program::build_for,
        1 CompileExp: program::compile_for,
        2 LinkExp: program::link_for,
    }
    urGetKernelProcAddrTable[17] {
        0 Create: kernel::create,
        1 GetInfo: kernel::info,
        2 GetGroupInfo: kernel::group_info,
        3 GetSubGroupInfo: kernel::sub_group_info,
        4 Retain: retain::<Kernel>,
        5 Release: release::<Kernel>,
        6 GetNativeHandle: kernel::native,
        8 GetSuggestedLocalWorkSize: kernel::suggest_work_group,
        9 SetArgValue: kernel::set_value,
        10 SetArgLocal: kernel::set_local,
        11 SetArgPointer: kernel::set_pointer,
        12 SetExecInfo: ignore,
        14 SetArgMemObj: kernel::set_buffer,
        16 SuggestMaxCooperativeGroupCount: kernel::resident_groups,
    }
    urGetQueueProcAddrTable[8] {
        0 GetInfo: queue::info,
        1 Create: queue::create,
        2 Retain: retain::<Queue>,
        3 Release: release::<Queue>,
        4 GetNativeHandle: queue::native,
        5 CreateWithNativeHandle: queue::adopt as *const (),
        6 Finish: queue::finish,
        7 Flush: ignore,
    }
    urGetSamplerProcAddrTable[6] {}
    urGetMemProcAddrTable[10] {
        1 BufferCreate: memory::create_buffer as *const (),
        2 Retain: retain::<Buffer>,
        3 Release: release::<Buffer>,
        4 BufferPartition: memory::partition,
        5 GetNativeHandle: memory::native_buffer,
        8 GetInfo: memory::buffer_info,
    }
    urGetPhysicalMemProcAddrTable[4] {
        0 Create: virtual_memory::create_physical,
        1 Retain: retain::<PhysicalMemory>,
        2 Release: release::<PhysicalMemory>,
        3 GetInfo: virtual_memory::physical_info,
    }
    urGetEnqueueProcAddrTable[26] {
        0 KernelLaunch: kernel::launch as *const (),
        1 EventsWait: commands::wait,
        2 EventsWaitWithBarrier: commands::barrier,
        3 MemBufferRead: commands::exchange::<false>,
        4 MemBufferWrite: commands::exchange::<true>,
        5 MemBufferReadRect: commands::exchange_box::<false> as *const (),
        6 MemBufferWriteRect: commands::exchange_box::<true> as *const (),
        7 MemBufferCopy: commands::copy_buffer,
        8 MemBufferCopyRect: commands::copy_box,
        9 MemBufferFill: commands::fill_buffer,
        13 MemBufferMap: commands::map,
        14 MemUnmap: commands::unmap,
        15 USMFill: commands::fill,
        16 USMMemcpy: commands::copy,
        17 USMPrefetch: commands::prefetch,
        18 USMAdvise: commands::advise,
        20 USMMemcpy2D: commands::copy_rows as *const (),
        21 DeviceGlobalVariableWrite: commands::exchange_global::<true>,
        22 DeviceGlobalVariableRead: commands::exchange_global::<false>,
        25 EventsWaitWithBarrierExt: commands::barrier_with_hints,
    }
    // Intel's loader has a slot at position 6 that its headers leave out.
    urGetEnqueueExpProcAddrTable[8] {
        0 USMDeviceAllocExp: pool::allocate,
        3 USMFreeExp: pool::free,
        4 CommandBufferExp: graph::launch as *const (),
        5 TimestampRecordingExp: commands::timestamp,
        7 NativeCommandExp: commands::native,
    }
    urGetUSMProcAddrTable[9] {
        0 HostAlloc: memory::allocate_host,
        1 DeviceAlloc: memory::allocate_device,
        2 SharedAlloc: memory::allocate_shared,
        3 Free: memory::free,
        4 GetMemAllocInfo: memory::allocation_info,
    }
    urGetUSMExpProcAddrTable[12] {
        0 PoolCreateExp: pool::create,
        1 PoolDestroyExp: pool::destroy,
        2 PoolGetDefaultDevicePoolExp: pool::default,
        3 PoolGetInfoExp: pool::info,
        4 PoolSetInfoExp: pool::set_info,
        7 PoolTrimToExp: pool::trim,
        10 ImportExp: ignore,
        11 ReleaseExp: ignore,
    }
    urGetBindlessImagesExpProcAddrTable[23] {}
    urGetCommandBufferExpProcAddrTable[22] {
        0 CreateExp: graph::create,
        1 RetainExp: retain::<Graph>,
        2 ReleaseExp: release::<Graph>,
        3 FinalizeExp: graph::finalize,
        4 AppendKernelLaunchExp: graph::kernel,
        5 AppendUSMMemcpyExp: graph::copy,
        6 AppendUSMFillExp: graph::fill,
        7 AppendMemBufferCopyExp: graph::copy_buffer,
        8 AppendMemBufferWriteExp: graph::exchange::<true>,
        9 AppendMemBufferReadExp: graph::exchange::<false>,
        10 AppendMemBufferCopyRectExp: graph::copy_box,
        11 AppendMemBufferWriteRectExp: graph::exchange_box::<true> as *const (),
        12 AppendMemBufferReadRectExp: graph::exchange_box::<false> as *const (),
        13 AppendMemBufferFillExp: graph::fill_buffer,
        14 AppendUSMPrefetchExp: graph::hint,
        15 AppendUSMAdviseExp: graph::hint,
        16 AppendNativeCommandExp: graph::native_command,
        17 UpdateKernelLaunchExp: graph::update,
        20 GetInfoExp: graph::info,
        21 GetNativeHandleExp: graph::native,
    }
    urGetMemoryExportExpProcAddrTable[3] {}
    urGetUsmP2PExpProcAddrTable[3] {
        0 EnablePeerAccessExp: device::enable_peer,
        1 DisablePeerAccessExp: device::disable_peer,
        2 PeerAccessGetInfoExp: device::peer_info,
    }
    urGetVirtualMemProcAddrTable[7] {
        0 GranularityGetInfo: virtual_memory::granularity,
        1 Reserve: virtual_memory::reserve,
        2 Free: virtual_memory::free,
        3 Map: virtual_memory::map,
        4 Unmap: virtual_memory::unmap,
        5 SetAccess: virtual_memory::set_access,
        6 GetInfo: virtual_memory::info,
    }
    urGetDeviceProcAddrTable[9] {
        0 Get: device::list,
        1 GetInfo: device_info::info,
        2 Retain: ignore,
        3 Release: ignore,
        5 SelectBinary: device::select_binary,
        6 GetNativeHandle: device::native,
        7 CreateWithNativeHandle: device::adopt,
        8 GetGlobalTimestamps: device::timestamps,
    }
}

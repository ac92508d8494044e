//! The structs of HIP's headers that CUDA lacks, or lays out otherwise. HIP 6 and 7 agree on them.

structs! {
    DeviceProperties = hipDeviceProp_tR0600 {
        _before: [u64; 145],
        gcnArchName: [u8; 256],
        _after: [u64; 7],
    }

    PointerAttributes = hipPointerAttribute_t {
        r#type: u32,
        device: i32,
        _addresses: [usize; 2],
        isManaged: i32,
        _flags: u32,
    }

    PitchedPointer = hipPitchedPtr {
        ptr: usize,
        pitch: usize,
        xsize: usize,
        ysize: usize,
    }

    Copy3d = hipMemcpy3DParms {
        _source_array_and_origin: [usize; 4],
        srcPtr: PitchedPointer,
        _array_and_origin: [usize; 4],
        dstPtr: PitchedPointer,
        extent: [usize; 3],
        kind: u32,
    }

    Memset = hipMemsetParams {
        dst: usize,
        elementSize: u32,
        height: usize,
        pitch: usize,
        value: u32,
        width: usize,
    }

    KernelNode = hipKernelNodeParams {
        blockDim: [u32; 3],
        _extra: usize,
        func: usize,
        gridDim: [u32; 3],
        kernelParams: usize,
        sharedMemBytes: u32,
    }
}

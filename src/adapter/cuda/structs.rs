//! The structs of `cuda.h` that HIP lacks, or lays out otherwise.

structs! {
    Copy3d = CUDA_MEMCPY3D {
        _source_origin: [usize; 4],
        srcMemoryType: u32,
        _source_host: usize,
        srcDevice: usize,
        _source_array: [usize; 2],
        srcPitch: usize,
        srcHeight: usize,
        _origin: [usize; 4],
        dstMemoryType: u32,
        _host: usize,
        dstDevice: usize,
        _array: [usize; 2],
        dstPitch: usize,
        dstHeight: usize,
        WidthInBytes: usize,
        Height: usize,
        Depth: usize,
    }

    Memset = CUDA_MEMSET_NODE_PARAMS {
        dst: usize,
        pitch: usize,
        value: u32,
        elementSize: u32,
        width: usize,
        height: usize,
    }

    KernelNode = CUDA_KERNEL_NODE_PARAMS {
        func: usize,
        gridDimX: [u32; 3],
        blockDimX: [u32; 3],
        sharedMemBytes: u32,
        kernelParams: usize,
        _extra_kernel_and_context: [usize; 3],
    }

    LaunchConfig = CUlaunchConfig {
        gridDimX: [u32; 3],
        blockDimX: [u32; 3],
        sharedMemBytes: u32,
        hStream: usize,
        attrs: usize,
        numAttrs: u32,
    }

    LaunchAttribute = CUlaunchAttribute {
        id: u32,
        _padding: u32,
        value: [u32; 3],
        _rest: [u64; 6],
    }
}

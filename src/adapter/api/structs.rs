//! The structs that CUDA and HIP lay out alike.

structs! {
    Location = CUmemLocation | hipMemLocation {
        r#type: u32,
        id: i32,
    }

    PoolProperties = CUmemPoolProps | hipMemPoolProps {
        allocType: u32,
        _handle_types: u32,
        location: Location,
        _windows_only: usize,
        maxSize: usize,
        _reserved: [u64; 7],
    }

    AllocationProperties = CUmemAllocationProp | hipMemAllocationProp {
        r#type: u32,
        _handle_types: u32,
        location: Location,
        _windows_only_and_flags: [u64; 2],
    }

    AccessDescription = CUmemAccessDesc | hipMemAccessDesc {
        location: Location,
        flags: u32,
    }
}

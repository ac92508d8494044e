//! What a home holds besides the toolchain and this program.

pub const PROGRAM: &str = "bin/sycl-offload";

/// In the store.
pub const LOCK: &str = ".lock";

pub const FILES: [(&str, &str); 5] = [
    ("cmake/Bundle.cmake", include_str!("../../../toolchains/cmake/Bundle.cmake")),
    ("cmake/NotInstalled.cmake", include_str!("../../../toolchains/cmake/NotInstalled.cmake")),
    ("cmake/PassTargets.cmake", include_str!("../../../toolchains/cmake/PassTargets.cmake")),
    ("cmake/SYCLOffloadConfig.cmake", include_str!("../../../toolchains/cmake/SYCLOffloadConfig.cmake")),
    ("sycl.cmake", include_str!("../../../toolchains/sycl.cmake")),
];

/// Each link, and what it points at.
pub const LINKS: [(&str, &str); 16] = [
    ("bin/sycl-clang++", "sycl-offload"),
    ("bin/sycl-clang", "sycl-offload"),
    ("bin/sycl-offload-worker", "sycl-offload"),
    ("bin/sycl-ls", "../dpcpp/bin/sycl-ls"),
    // Compiles without `-fsycl` get this folder, and none of the toolchain's other headers.
    ("openmp/omp.h", "../dpcpp/include/omp.h"),
    // Projects look for the SYCL headers and runtime beside the compiler's folder.
    ("include", "dpcpp/include"),
    ("lib", "dpcpp/lib"),
    // These names would hide other compilers, so they are not in `bin`.
    ("compat/bin/clang++", "../../bin/sycl-offload"),
    ("compat/bin/clang", "../../bin/sycl-offload"),
    ("compat/bin/icpx", "../../bin/sycl-offload"),
    ("compat/bin/icx", "../../bin/sycl-offload"),
    ("compat/include", "../include"),
    ("compat/lib", "../lib"),
    ("cmake/absent/onedpl-config.cmake", "../NotInstalled.cmake"),
    ("cmake/absent/mkl-config.cmake", "../NotInstalled.cmake"),
    ("cmake/absent/dnnl-config.cmake", "../NotInstalled.cmake"),
];

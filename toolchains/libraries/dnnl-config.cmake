# find_package(dnnl) gives DNNL::dnnl. Intel's wheel has no CMake package.

# Projects read these to learn how the library was built.
set(DNNL_CPU_RUNTIME SYCL)
set(DNNL_CPU_THREADING_RUNTIME TBB)
set(DNNL_GPU_RUNTIME SYCL)
set(DNNL_GPU_VENDOR INTEL)

if(NOT TARGET DNNL::dnnl)
  get_filename_component(_dnnl_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(DNNL::dnnl SHARED IMPORTED)
  set_target_properties(DNNL::dnnl PROPERTIES
    IMPORTED_CONFIGURATIONS RELEASE
    IMPORTED_LOCATION_RELEASE "${_dnnl_root}/lib/libdnnl.so.3"
    INTERFACE_INCLUDE_DIRECTORIES "${_dnnl_root}/include"
    # Its header includes SYCL's.
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-fsycl>"
    INTERFACE_LINK_LIBRARIES -fsycl)
  unset(_dnnl_root)
endif()

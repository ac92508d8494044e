// CUDA's grid has at most 65,535 rows, and whole work-groups only. The toolchain's library reads the grid
// directly, and the optimiser then builds those limits into the code. Here it is read through functions that
// the optimiser leaves closed, and that our link replaces.
#pragma once

#include_next <sycl/__spirv/spirv_vars.hpp>

#if defined(__SYCL_DEVICE_ONLY__) && defined(__NVPTX__)

#define __SYCL_OFFLOAD_GRID(name, value)                                                                     \
  extern "C" inline __attribute__((noinline, const, nodebug)) unsigned __sycl_offload_grid_##name() {        \
    return value;                                                                                            \
  }
#define __SYCL_OFFLOAD_QUERY inline __attribute__((always_inline, nodebug)) size_t

__SYCL_OFFLOAD_GRID(groups_x, __nvvm_read_ptx_sreg_nctaid_x())
__SYCL_OFFLOAD_GRID(excess_x, 0)

__SYCL_OFFLOAD_QUERY __spirv_GlobalSize_x() {
  return __sycl_offload_grid_groups_x() * __spirv_WorkgroupSize_x() - __sycl_offload_grid_excess_x();
}

// The adapter keeps these two dimensions within 32 bits.
#define __SYCL_OFFLOAD_AXIS(axis)                                                                            \
  __SYCL_OFFLOAD_GRID(group_##axis, __nvvm_read_ptx_sreg_ctaid_##axis())                                     \
  __SYCL_OFFLOAD_GRID(groups_##axis, __nvvm_read_ptx_sreg_nctaid_##axis())                                   \
  __SYCL_OFFLOAD_GRID(excess_##axis, 0)                                                                      \
  __SYCL_OFFLOAD_QUERY __spirv_WorkgroupId_##axis() { return __sycl_offload_grid_group_##axis(); }           \
  __SYCL_OFFLOAD_QUERY __spirv_NumWorkgroups_##axis() { return __sycl_offload_grid_groups_##axis(); }        \
  __SYCL_OFFLOAD_QUERY __spirv_GlobalSize_##axis() {                                                         \
    return __sycl_offload_grid_groups_##axis() * unsigned(__spirv_WorkgroupSize_##axis()) -                  \
           __sycl_offload_grid_excess_##axis();                                                              \
  }                                                                                                          \
  __SYCL_OFFLOAD_QUERY __spirv_GlobalInvocationId_##axis() {                                                 \
    return __sycl_offload_grid_group_##axis() * unsigned(__spirv_WorkgroupSize_##axis()) +                   \
           unsigned(__spirv_LocalInvocationId_##axis()) + __spirv_GlobalOffset_##axis();                     \
  }

__SYCL_OFFLOAD_AXIS(y)
__SYCL_OFFLOAD_AXIS(z)

#undef __SYCL_OFFLOAD_AXIS
#undef __SYCL_OFFLOAD_QUERY
#undef __SYCL_OFFLOAD_GRID

#endif

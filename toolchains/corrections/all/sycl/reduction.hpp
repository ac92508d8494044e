// Marks the kernel of a reduction over a plain range, so that our link can limit its registers. No other
// kernel in this header turns an index into an id.
#pragma once

#if defined(__SYCL_DEVICE_ONLY__) && defined(__NVPTX__)
#include <sycl/handler.hpp>
#include <sycl/id.hpp>

extern "C" inline __attribute__((noinline, const, nodebug)) unsigned __sycl_offload_reduces_a_range() {
  return 0;
}
#define getDelinearizedId(range, index) getDelinearizedId(range, index + __sycl_offload_reduces_a_range())
#endif

#include_next <sycl/reduction.hpp>

#undef getDelinearizedId

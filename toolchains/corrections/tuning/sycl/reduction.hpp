// A reduction over a plain range steps through its indices in a loop whose rounds the optimiser cannot count,
// so each load waits for the one before. This counted loop takes its place, with the same calls in the same
// order.
#pragma once

// Only that loop's body has a call of this name.
#define GetDelinearized(index)                                                                               \
  __extension__({                                                                                            \
    for (size_t __rounds = (End - index - 1) / Stride + 1; __rounds != 0; --__rounds, index += Stride)       \
      KernelFunc(GetDelinearized(index), Reducers...);                                                       \
    break;                                                                                                   \
    GetDelinearized(index);                                                                                  \
  })

#include_next <sycl/reduction.hpp>

#undef GetDelinearized

// For NVIDIA's architectures before sm_70, whose atomics the toolchain turns into a trap if they are
// sequentially consistent. What has no instruction there calls an undefined function, which the link
// explains.
#pragma once
#include <sycl/__spirv/spirv_ops.hpp>

extern "C" {
__attribute__((sycl_device)) void __sycl_offload_needs_sm_60_for_system_scope_atomics();
__attribute__((sycl_device)) void __sycl_offload_needs_sm_70_for_a_root_group_barrier();
__attribute__((sycl_device)) void __assert_fail(const char *, const char *, unsigned, const char *);
}

// Around a relaxed operation, fences make it as strong as it has to be.
struct __sycl_offload_fences {
  using _Order = __spv::MemorySemanticsMask;
  __spv::Scope::Flag __scope;
  _Order::Flag __order;

  __attribute__((always_inline)) __sycl_offload_fences(__spv::Scope::Flag __scope, _Order::Flag __order)
      : __scope(__scope), __order(__order) {
#if __SYCL_CUDA_ARCH__ < 600
    // Only the optimiser removes this call from an atomic of another scope.
#if defined(__OPTIMIZE__) && !defined(__SYCL_OFFLOAD_NO_OPTIMISER)
    if (__scope == __spv::Scope::CrossDevice && __builtin_constant_p(__scope))
      __sycl_offload_needs_sm_60_for_system_scope_atomics();
#endif
    if (__scope == __spv::Scope::CrossDevice)
      __assert_fail("an atomic of system scope needs sm_60 in -fsycl-targets", "", 0, "");
#endif
    __fence();
  }

  __attribute__((always_inline)) ~__sycl_offload_fences() { __fence(); }

  __attribute__((always_inline)) void __fence() const {
    if (__order & _Order::SequentiallyConsistent)
      __spirv_MemoryBarrier(__scope, __order);
  }

  __attribute__((always_inline)) static __spv::Scope::Flag __within(__spv::Scope::Flag __scope) {
    return __SYCL_CUDA_ARCH__ < 600 && __scope == __spv::Scope::CrossDevice ? __spv::Scope::Device : __scope;
  }

  __attribute__((always_inline)) static _Order::Flag __within(_Order::Flag __order) {
    return _Order::Flag(__order & ~_Order::SequentiallyConsistent);
  }
};

#define __SYCL_OFFLOAD_FENCED(name, pointer, scope, order, ...)                                              \
  (__sycl_offload_fences(scope, order), name(pointer, __sycl_offload_fences::__within(scope),                \
                                             __sycl_offload_fences::__within(order), ##__VA_ARGS__))
#define __spirv_AtomicAnd(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicAnd, __VA_ARGS__)
#define __spirv_AtomicExchange(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicExchange, __VA_ARGS__)
#define __spirv_AtomicFAddEXT(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicFAddEXT, __VA_ARGS__)
#define __spirv_AtomicFMaxEXT(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicFMaxEXT, __VA_ARGS__)
#define __spirv_AtomicFMinEXT(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicFMinEXT, __VA_ARGS__)
#define __spirv_AtomicIAdd(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicIAdd, __VA_ARGS__)
#define __spirv_AtomicISub(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicISub, __VA_ARGS__)
#define __spirv_AtomicLoad(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicLoad, __VA_ARGS__)
#define __spirv_AtomicMax(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicMax, __VA_ARGS__)
#define __spirv_AtomicMin(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicMin, __VA_ARGS__)
#define __spirv_AtomicOr(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicOr, __VA_ARGS__)
#define __spirv_AtomicStore(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicStore, __VA_ARGS__)
#define __spirv_AtomicXor(...) __SYCL_OFFLOAD_FENCED(__spirv_AtomicXor, __VA_ARGS__)
#define __spirv_AtomicCompareExchange(pointer, scope, success, failure, ...)                                 \
  (__sycl_offload_fences(scope, failure),                                                                    \
   __SYCL_OFFLOAD_FENCED(__spirv_AtomicCompareExchange, pointer, scope, success,                             \
                         __sycl_offload_fences::__within(failure), __VA_ARGS__))
#define __spirv_ControlBarrier(group, ...)                                                                   \
  (group == __spv::Scope::Device ? __sycl_offload_needs_sm_70_for_a_root_group_barrier()                     \
                                 : __spirv_ControlBarrier(group, __VA_ARGS__))

#include_next <sycl/detail/spirv.hpp>

#undef __spirv_AtomicAnd
#undef __spirv_AtomicCompareExchange
#undef __spirv_AtomicExchange
#undef __spirv_AtomicFAddEXT
#undef __spirv_AtomicFMaxEXT
#undef __spirv_AtomicFMinEXT
#undef __spirv_AtomicIAdd
#undef __spirv_AtomicISub
#undef __spirv_AtomicLoad
#undef __spirv_AtomicMax
#undef __spirv_AtomicMin
#undef __spirv_AtomicOr
#undef __spirv_AtomicStore
#undef __spirv_AtomicXor
#undef __spirv_ControlBarrier
#undef __SYCL_OFFLOAD_FENCED

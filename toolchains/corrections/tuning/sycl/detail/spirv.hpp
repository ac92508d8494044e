// Reductions, scans and votes of a work-group. The toolchain's library has every work-item loop over the
// results of all sub-groups. Here the first sub-group combines them, by shuffles.
#pragma once
#include <sycl/__spirv/spirv_ops.hpp>
#include <type_traits>

namespace __sycl_offload {

#define __SYCL_OFFLOAD_INLINE inline __attribute__((always_inline))

// Each sub-group's total, and then the total up to and with each. An operation writes the second only after
// its first barrier, so the next may start while this one's results are still being read.
template <class T> __attribute__((sycl_global_var)) inline __attribute__((opencl_local)) T totals[2][32];

struct Place {
  unsigned lane, sub_group, last_lane, last_sub_group;
};

__SYCL_OFFLOAD_INLINE Place own_place() {
  const unsigned x = __spirv_WorkgroupSize_x(), y = __spirv_WorkgroupSize_y(), z = __spirv_WorkgroupSize_z();
  const unsigned id =
      (unsigned(__spirv_LocalInvocationId_z()) * y + unsigned(__spirv_LocalInvocationId_y())) * x +
      unsigned(__spirv_LocalInvocationId_x());
  const unsigned last = x * y * z - 1, from_here = last - (id & ~31u);
  return {id % 32, id / 32, from_here < 31 ? from_here : 31, last / 32};
}

__SYCL_OFFLOAD_INLINE void barrier() { asm volatile("bar.sync 0;" ::: "memory"); }

enum Direction { up, down, from_lane };

// Gives whether the other lane is there. Going down, that is up to `last_lane`.
template <Direction direction, class T>
__SYCL_OFFLOAD_INLINE bool shuffle(T &x, unsigned lanes, unsigned last_lane = 31) {
  unsigned words[sizeof(T) / 4], is_there;
  __builtin_memcpy(words, &x, sizeof x);
  for (unsigned &word : words) {
#define __SYCL_OFFLOAD_SHUFFLE(mode, limit)                                                                  \
  asm volatile("{ .reg .pred p; shfl.sync." mode ".b32 %0|p, %0, %2, %3, -1; selp.u32 %1, 1, 0, p; }"        \
               : "+r"(word), "=r"(is_there)                                                                  \
               : "r"(lanes), "r"(limit))
    if constexpr (direction == up)
      __SYCL_OFFLOAD_SHUFFLE("up", 0);
    else if constexpr (direction == down)
      __SYCL_OFFLOAD_SHUFFLE("down", last_lane);
    else
      __SYCL_OFFLOAD_SHUFFLE("idx", 31);
#undef __SYCL_OFFLOAD_SHUFFLE
  }
  __builtin_memcpy(&x, words, sizeof x);
  return is_there;
}

// Going up, each lane gets the total up to its own. Going down, the first lane gets the total of all.
template <Direction direction, class Operation, class T>
__SYCL_OFFLOAD_INLINE T combine_lanes(T x, unsigned last_lane = 31) {
#pragma unroll
  for (unsigned lanes = 1; lanes < 32; lanes *= 2) {
    T other = x;
    const bool is_there = shuffle<direction>(other, lanes, last_lane);
    x = is_there ? Operation::of(other, x) : x;
  }
  return x;
}

template <class Operation, class T> __SYCL_OFFLOAD_INLINE T total_in_first_lane(T x, unsigned last_lane) {
  // For these the toolchain has one instruction, where the GPU does.
  if constexpr (std::is_integral_v<T> && sizeof(T) == 4)
    return Operation::library(__spv::Scope::Subgroup, unsigned(__spv::GroupOperation::Reduce), x);
  else
    return combine_lanes<down, Operation>(x, last_lane);
}

template <class Operation, class T> __SYCL_OFFLOAD_INLINE T reduce(T x) {
  const Place place = own_place();
  x = total_in_first_lane<Operation>(x, place.last_lane);
  if (place.lane == 0)
    totals<T>[0][place.sub_group] = x;
  barrier();
  if (place.sub_group == 0) {
    x = combine_lanes<down, Operation, T>(totals<T>[0][place.lane <= place.last_sub_group ? place.lane : 0],
                                          place.last_sub_group);
    if (place.lane == 0)
      totals<T>[1][0] = x;
  }
  barrier();
  return totals<T>[1][0];
}

template <class Operation, class T> __SYCL_OFFLOAD_INLINE T scan(T x, bool is_exclusive) {
  const Place place = own_place();
  x = combine_lanes<up, Operation>(x);
  if (place.lane == place.last_lane)
    totals<T>[0][place.sub_group] = x;
  barrier();
  if (place.sub_group == 0)
    totals<T>[1][place.lane] =
        combine_lanes<up, Operation, T>(totals<T>[0][place.lane <= place.last_sub_group ? place.lane : 0]);
  barrier();
  if (is_exclusive && !shuffle<up>(x, 1))
    x = Operation::template identity<T>;
  return place.sub_group == 0 ? x : Operation::of(T(totals<T>[1][place.sub_group - 1]), x);
}

template <class Operation, class T> __SYCL_OFFLOAD_INLINE T collective(int scope, unsigned kind, T x) {
  if constexpr ((std::is_integral_v<T> || std::is_floating_point_v<T>) && sizeof(T) >= 4) {
    const bool is_reduction = kind == unsigned(__spv::GroupOperation::Reduce);
    if (scope == __spv::Scope::Workgroup)
      return is_reduction ? reduce<Operation>(x)
                          : scan<Operation>(x, kind == unsigned(__spv::GroupOperation::ExclusiveScan));
    if (is_reduction && !(std::is_integral_v<T> && sizeof(T) == 4)) {
      x = combine_lanes<down, Operation>(x, own_place().last_lane);
      return shuffle<from_lane>(x, 0), x;
    }
  }
  return Operation::library(scope, kind, x);
}

#define __SYCL_OFFLOAD_OPERATION(name, result, neutral)                                                      \
  struct name {                                                                                              \
    template <class T> static constexpr T identity = neutral;                                                \
    template <class T> static __SYCL_OFFLOAD_INLINE T of(T a, T b) { return result; }                        \
    template <class T> static __SYCL_OFFLOAD_INLINE T library(int scope, unsigned kind, T x) {               \
      return __spirv_Group##name(scope, kind, x);                                                            \
    }                                                                                                        \
  };

__SYCL_OFFLOAD_OPERATION(IAdd, T(std::make_unsigned_t<T>(a) + std::make_unsigned_t<T>(b)), 0)
__SYCL_OFFLOAD_OPERATION(FAdd, a + b, 0)
__SYCL_OFFLOAD_OPERATION(SMin, a < b ? a : b, T(std::make_unsigned_t<T>(-1) / 2))
__SYCL_OFFLOAD_OPERATION(SMax, a > b ? a : b, -T(std::make_unsigned_t<T>(-1) / 2) - 1)
__SYCL_OFFLOAD_OPERATION(UMin, a < b ? a : b, T(-1))
__SYCL_OFFLOAD_OPERATION(UMax, a > b ? a : b, 0)
__SYCL_OFFLOAD_OPERATION(FMin, __builtin_elementwise_min(a, b), __builtin_inff())
__SYCL_OFFLOAD_OPERATION(FMax, __builtin_elementwise_max(a, b), -__builtin_inff())

template <bool needs_all> __SYCL_OFFLOAD_INLINE bool vote(int scope, bool own) {
  if (scope != __spv::Scope::Workgroup)
    return needs_all ? __spirv_GroupAll(scope, own) : __spirv_GroupAny(scope, own);
  unsigned has_exception = own != needs_all;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; bar.red.or.pred p, 0, p; selp.u32 %0, 1, 0, p; }"
               : "+r"(has_exception)::"memory");
  return bool(has_exception) != needs_all;
}

#undef __SYCL_OFFLOAD_OPERATION
#undef __SYCL_OFFLOAD_INLINE

} // namespace __sycl_offload

#define __spirv_GroupIAdd ::__sycl_offload::collective<::__sycl_offload::IAdd>
#define __spirv_GroupFAdd ::__sycl_offload::collective<::__sycl_offload::FAdd>
#define __spirv_GroupSMin ::__sycl_offload::collective<::__sycl_offload::SMin>
#define __spirv_GroupSMax ::__sycl_offload::collective<::__sycl_offload::SMax>
#define __spirv_GroupUMin ::__sycl_offload::collective<::__sycl_offload::UMin>
#define __spirv_GroupUMax ::__sycl_offload::collective<::__sycl_offload::UMax>
#define __spirv_GroupFMin ::__sycl_offload::collective<::__sycl_offload::FMin>
#define __spirv_GroupFMax ::__sycl_offload::collective<::__sycl_offload::FMax>
#define __spirv_GroupAll ::__sycl_offload::vote<true>
#define __spirv_GroupAny ::__sycl_offload::vote<false>

#include_next <sycl/detail/spirv.hpp>

#undef __spirv_GroupIAdd
#undef __spirv_GroupFAdd
#undef __spirv_GroupSMin
#undef __spirv_GroupSMax
#undef __spirv_GroupUMin
#undef __spirv_GroupUMax
#undef __spirv_GroupFMin
#undef __spirv_GroupFMax
#undef __spirv_GroupAll
#undef __spirv_GroupAny

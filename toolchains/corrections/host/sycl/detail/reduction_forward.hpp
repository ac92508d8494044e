// The toolchain's reductions divide by the size of their range, and count on a work-group to store the
// result. Over an empty range this runs no kernel, and stores the identities that were asked for.
#pragma once
#pragma GCC system_header

#include_next <sycl/detail/reduction_forward.hpp>

#ifndef __SYCL_DEVICE_ONLY__
// SYCL's headers include all these, so a program sees no new name.
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace sycl {
inline namespace _V1 {
namespace detail {

class HandlerAccess;

// The runtime keeps no memory alive for a copy, so one of each identity stays until the program ends.
template <typename Bytes> const char *keptIdentity(Bytes Identity) {
  static std::mutex Mutex;
  static auto *const Kept = new std::unordered_map<Bytes, bool>;
  const std::lock_guard<std::mutex> Lock(Mutex);
  return Kept->try_emplace(std::move(Identity)).first->first.data();
}

template <typename Access = HandlerAccess, typename Handler, typename Argument>
void reduceNothing(Handler &CGH, Argument &Redu) {
  if constexpr (IsReduction<Argument>::value)
    if constexpr (Argument::has_identity) {
      if (!Redu.initializeToIdentity())
        return;
      const typename Argument::result_type Identity = Redu.getIdentityContainer().getIdentity();
      std::string Bytes;
      for (size_t Element = 0; Element < Argument::num_elements; ++Element)
        Bytes.append(reinterpret_cast<const char *>(std::addressof(Identity)), sizeof Identity);
      Access::postProcess(CGH, [&](Handler &Next) {
        if constexpr (Argument::is_usm)
          Next.memcpy(Redu.getUserRedVarAccess(Next), keptIdentity(Bytes), Bytes.size());
        else
          Next.copy(keptIdentity(Bytes), Redu.getUserRedVarAccess(Next));
      });
    }
}

// The handler's calls prefer these two, which name their first reduction. A call with a strategy skips them.
template <typename KernelName, int Dims, typename PropertiesT, typename FirstT, typename... RestT>
void reduction_parallel_for(handler &CGH, range<Dims> Range, PropertiesT Properties, FirstT First,
                            RestT... Rest) {
  if (Range.size() == 0)
    return (reduceNothing(CGH, First), ..., reduceNothing(CGH, Rest));
  reduction_parallel_for<KernelName, reduction::strategy::auto_select>(CGH, Range, Properties, First,
                                                                       Rest...);
}

template <typename KernelName, int Dims, typename PropertiesT, typename FirstT, typename... RestT>
void reduction_parallel_for(handler &CGH, nd_range<Dims> Range, PropertiesT Properties, FirstT First,
                            RestT... Rest) {
  if (Range.get_global_range().size() == 0)
    return (reduceNothing(CGH, First), ..., reduceNothing(CGH, Rest));
  reduction_parallel_for<KernelName, reduction::strategy::auto_select>(CGH, Range, Properties, First,
                                                                       Rest...);
}

} // namespace detail
} // namespace _V1
} // namespace sycl
#endif

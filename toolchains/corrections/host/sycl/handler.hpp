// A copy to or from a `shared_ptr` holds it only while the runtime keeps the command. That ends when a later
// command uses the buffer, even if the copy has not run. A buffer that nothing else uses keeps it to its end.
#pragma once
#pragma GCC system_header

#ifndef __SYCL_DEVICE_ONLY__
// The header has this name in the two copies, and in its declaration. A graph keeps its commands itself.
#define addLifetimeSharedPtrStorage(argument) addLifetimeSharedPtrStorage(__SYCL_OFFLOAD_KEEP_##argument)
#define __SYCL_OFFLOAD_KEEP_std std
#define __SYCL_OFFLOAD_KEEP_Src __SYCL_OFFLOAD_KEEP(Src)
#define __SYCL_OFFLOAD_KEEP_Dst __SYCL_OFFLOAD_KEEP(Dst)
#define __SYCL_OFFLOAD_KEEP(pointer)                                                                         \
  [&](auto Byte) {                                                                                           \
    if (!getCommandGraph()) {                                                                                \
      const auto Unshared = std::make_shared<buffer<decltype(Byte)>>(1);                                     \
      Unshared->template get_access<access::mode::discard_write>(*this);                                     \
      addReduction(std::shared_ptr<const void>(Unshared));                                                   \
    }                                                                                                        \
    return pointer;                                                                                          \
  }(char())
#endif

#include_next <sycl/handler.hpp>

#undef addLifetimeSharedPtrStorage

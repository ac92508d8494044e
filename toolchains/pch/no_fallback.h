#ifndef __SYCL_DEVICE_ONLY__
// SYCL falls back on these templates for a kernel that the integration header does not describe, and the
// program would then fail when it runs. Leaving them undefined fails the compile, and a plain one follows.
namespace sycl {
inline namespace _V1 {
namespace detail {
template <char First, char... Rest> struct KernelInfoData<First, Rest...>;
template <class... Parameters, void (*Function)(Parameters...)> struct FreeFunctionInfoData<Function>;
} // namespace detail
} // namespace _V1
} // namespace sycl
#endif

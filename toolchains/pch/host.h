// A host compile reads this between a precompiled header and its integration header. SYCL falls back
// on this template for a kernel that the integration header does not describe, and the program would
// then fail when it runs. Leaving it undefined makes the compile fail, and a plain one follows.
#pragma clang system_header
namespace sycl {
inline namespace _V1 {
namespace detail {
template <char First, char... Rest> struct KernelInfoData<First, Rest...>;
} // namespace detail
} // namespace _V1
} // namespace sycl

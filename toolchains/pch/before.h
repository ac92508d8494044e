// Starts a precompiled prefix. The front end crashes when it reads these four builtins from a
// precompiled header, so templates stand in for them. `after.h` defines those.
#ifdef __SYCL_DEVICE_ONLY__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
template <class, unsigned> struct __sycl_offload_field;
template <class, unsigned> struct __sycl_offload_base;
template <class> struct __sycl_offload_count;
// The search for device code finds a template's instances through its first declaration, which must
// therefore be in text that is not hidden.
namespace sycl {
inline namespace _V1 {
namespace detail {
template <typename, int, typename> class RoundedRangeKernel;
template <typename, int, typename> class RoundedRangeKernelWithKH;
} // namespace detail
} // namespace _V1
} // namespace sycl
#define __builtin_field_type(T, I) __sycl_offload_field<T, I>::value
#define __builtin_base_type(T, I) __sycl_offload_base<T, I>::value
#define __builtin_num_fields(T) __sycl_offload_count<T>::fields
#define __builtin_num_bases(T) __sycl_offload_count<T>::bases
// A precompiled function forgets that a kernel may not call it because it throws. The front end still
// reports a call to an undefined function, even in a branch that generates no code.
#if defined(__cpp_exceptions) && !defined(_GLIBCXX_THROW_OR_ABORT)
void __sycl_offload_throws();
#define __SYCL_OFFLOAD_MARKS_THROWS
#define _GLIBCXX_THROW_OR_ABORT(_EXC) (__sycl_offload_throws(), throw(_EXC))
#endif
// The same for the one global variable that the standard library reads, when it counts references. This suits both
// its declaration and that use.
#ifndef __libc_single_threaded
#define __SYCL_OFFLOAD_MARKS_COUNTS
#define __libc_single_threaded __libc_single_threaded, __sycl_offload_reads_a_global()
#endif
#pragma clang diagnostic pop
#endif

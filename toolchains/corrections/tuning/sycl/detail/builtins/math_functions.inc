// The toolchain's pown, powr and rootn read tables from constant memory, each work-item at another place.
// These build on its pow, which is NVIDIA's.
namespace __sycl_offload {

#define __SYCL_OFFLOAD_INLINE inline __attribute__((always_inline))

template <class T> __SYCL_OFFLOAD_INLINE T with_sign_of_power(T magnitude, T x, int n) {
  return n & 1 ? __spirv_ocl_copysign(magnitude, x) : magnitude;
}

struct Pown {
  template <class T> static __SYCL_OFFLOAD_INLINE T of(T x, int n) {
    // Seven roundings stay within the 16 ulp that SYCL allows.
    if (__builtin_constant_p(n) && n >= 0 && n <= 8) {
      T power = 1;
      for (; n; n >>= 1, x *= x)
        power *= n & 1 ? x : 1;
      return power;
    }
    // A float holds 24 bits of the exponent, so a larger one takes two steps, which go the same way.
    const int low = sizeof(T) == 8 || (n > -(1 << 24) && n < 1 << 24) ? 0 : n % 256;
    T magnitude = 1;
#pragma nounroll
    for (int part = n - low, next = low; part; part = next, next = 0)
      magnitude *= __spirv_ocl_pow(__spirv_ocl_fabs(x), T(part));
    return with_sign_of_power(magnitude, x, n);
  }
};

struct Powr {
  template <class T> static __SYCL_OFFLOAD_INLINE T of(T x, T y) {
    const T infinity = __builtin_inff();
    const bool has_no_value = !(x >= 0) || y != y || (y == 0 && (x == 0 || x == infinity)) ||
                              (x == 1 && __spirv_ocl_fabs(y) == infinity);
    return has_no_value ? T(__builtin_nanf("")) : __spirv_ocl_pow(__spirv_ocl_fabs(x), y);
  }
};

struct Rootn {
  template <class T> static __SYCL_OFFLOAD_INLINE T of(T x, int n) {
    if (n == 0 || (x < 0 && !(n & 1)))
      return __builtin_nanf("");
    const T exponent = 1 / T(n), root = __spirv_ocl_pow(__spirv_ocl_fabs(x), exponent);
    // The exponent's rounding error grows with the logarithm of x. A rough one is enough to take it out.
    const T error = __spirv_ocl_fma(-exponent, T(n), T(1)) * exponent;
    const T corrected = __spirv_ocl_fma(root, error * T(0.6931471805599453) * T(__spirv_ocl_ilogb(x)), root);
    return with_sign_of_power(root > 0 && root < T(__builtin_inff()) ? corrected : root, x, n);
  }
};

// For a number or a vector of them. A half goes through a float.
template <class Function, class X, class Y> __SYCL_OFFLOAD_INLINE X each(X x, Y y) {
  if constexpr (std::is_same_v<Y, _Float16>) {
    return Function::of(float(x), float(y));
  } else if constexpr (std::is_same_v<X, _Float16>) {
    return Function::of(float(x), y);
  } else if constexpr (std::is_floating_point_v<X>) {
    return Function::of(x, y);
  } else {
#pragma unroll
    for (unsigned lane = 0; lane < __builtin_vectorelements(X); ++lane)
      x[lane] = each<Function>(x[lane], y[lane]);
    return x;
  }
}

#undef __SYCL_OFFLOAD_INLINE

} // namespace __sycl_offload

#define __spirv_ocl_pown ::__sycl_offload::each<::__sycl_offload::Pown>
#define __spirv_ocl_powr ::__sycl_offload::each<::__sycl_offload::Powr>
#define __spirv_ocl_rootn ::__sycl_offload::each<::__sycl_offload::Rootn>

#include_next <sycl/detail/builtins/math_functions.inc>

#undef __spirv_ocl_pown
#undef __spirv_ocl_powr
#undef __spirv_ocl_rootn

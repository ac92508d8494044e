// C's functions of a complex number, which `std::complex` calls. They give Annex G's results for infinities,
// NaNs and signed zeros, and do not overflow or cancel on the way to a result that can be represented.
//
// Macros of the user's may be in force, so every name here is a reserved one.
#pragma once
#include <cmath>
#include <limits>

template <class _Tp> struct __sycl_offload_complex {
  using _Z = __sycl_offload_complex;
  using _Limits = std::numeric_limits<_Tp>;
  static constexpr _Tp __log_two = 0.693147180559945309, __right_angle = 1.57079632679489662;
  // Beyond this, `exp(-x)` is lost beside `exp(x)`.
  static constexpr _Tp __large_exponent = 20;

  _Tp __x, __y;

  static _Tp __abs(_Tp __v) { return __spirv_ocl_fabs(__v); }
  static _Tp __with_sign(_Tp __v, _Tp __sign) { return __spirv_ocl_copysign(__v, __sign); }
  static _Tp __nan() { return _Limits::quiet_NaN(); }

  // `exp(power) * factor * scale`, where the first of the three alone may overflow.
  static _Tp __exp_times(_Tp __power, _Tp __factor, _Tp __scale) {
    if (__power < _Limits::max_exponent * __log_two - 1)
      return __spirv_ocl_exp(__power) * __factor * __scale;
    const _Tp __root = __spirv_ocl_exp(__power / 4);
    return __factor * __root * __scale * __root * __root * __root;
  }

  _Tp __larger() const { return __spirv_ocl_fmax(__abs(__x), __abs(__y)); }
  bool __is_infinite() const { return __spirv_IsInf(__x) || __spirv_IsInf(__y); }
  // Then 1 is lost beside it.
  bool __is_large() const { return __larger() > 1 / _Limits::epsilon(); }
  _Z __times_i() const { return {-__y, __x}; }
  _Z __over_i() const { return {__y, -__x}; }

  // The power of two by which it is scaled to about 1.
  int __exponent() const {
    return __larger() != 0 && __spirv_IsFinite(__larger()) ? __spirv_ocl_ilogb(__larger()) : 0;
  }

  _Z __scaled(int __n) const { return {__spirv_ocl_ldexp(__x, __n), __spirv_ocl_ldexp(__y, __n)}; }
  _Z __times(_Z __w) const { return {__x * __w.__x - __y * __w.__y, __x * __w.__y + __y * __w.__x}; }
  _Z __times(_Tp __v) const { return {__x * __v, __y * __v}; }
  _Z __conjugate() const { return {__x, -__y}; }

  // Of an infinity.
  _Z __direction() const {
    return {__with_sign(__spirv_IsInf(__x), __x), __with_sign(__spirv_IsInf(__y), __y)};
  }

  _Z __over(_Z __w) const {
    if (__w.__x == 0 && __w.__y == 0)
      return __times(__with_sign(_Limits::infinity(), __w.__x));
    if (__is_infinite() && !__w.__is_infinite())
      return __direction().__times(__w.__conjugate()).__times(_Limits::infinity());
    if (__w.__is_infinite() && !__is_infinite())
      return __times(_Tp(0)).__times(__w.__direction().__conjugate());
    const int __m = __exponent(), __n = __w.__exponent();
    const _Z __d = __w.__scaled(-__n), __p = __scaled(-__m).__times(__d.__conjugate());
    const _Tp __norm = __d.__x * __d.__x + __d.__y * __d.__y;
    return _Z{__p.__x / __norm, __p.__y / __norm}.__scaled(__m - __n);
  }

  _Z __exp() const {
    if (__y == 0)
      return {__spirv_ocl_exp(__x), __y};
    if (__spirv_IsInf(__x) && !__spirv_IsFinite(__y))
      return __x < 0 ? _Z{0, 0} : _Z{__x, __nan()};
    return {__exp_times(__x, __spirv_ocl_cos(__y), 1), __exp_times(__x, __spirv_ocl_sin(__y), 1)};
  }

  _Tp __log_of_modulus() const {
    if (__is_infinite())
      return _Limits::infinity();
    if (__spirv_IsNan(__x) || __spirv_IsNan(__y))
      return __nan();
    const _Tp __a = __larger(), __b = __spirv_ocl_fmin(__abs(__x), __abs(__y));
    if (__a > _Tp(0.5) && __a < 2)
      return __spirv_ocl_log1p((__a - 1) * (__a + 1) + __b * __b) / 2;
    const _Tp __ratio = __a == 0 ? 0 : __b / __a;
    return __spirv_ocl_log(__a) + __spirv_ocl_log1p(__ratio * __ratio) / 2;
  }

  _Z __log() const { return {__log_of_modulus(), __spirv_ocl_atan2(__y, __x)}; }

  _Z __pow(_Z __w) const { return __log().__times(__w).__exp(); }

  _Z __sqrt() const {
    if (__spirv_IsInf(__y))
      return {_Limits::infinity(), __y};
    if (__x == 0 && __y == 0)
      return {0, __y};
    // Scaling by an even power of two keeps the sum below within the normal numbers.
    const _Tp __scale = __larger() > _Limits::max() / 4   ? _Tp(0.5)
                        : __larger() < _Limits::min() * 4 ? 1 / _Limits::epsilon()
                                                          : 1;
    const _Tp __a = __x * __scale * __scale, __b = __y * __scale * __scale;
    const _Tp __major = __spirv_ocl_sqrt((__abs(__a) + __spirv_ocl_hypot(__a, __b)) / 2);
    const _Tp __minor = __abs(__b) / (2 * __major);
    return __x >= 0 ? _Z{__major / __scale, __with_sign(__minor / __scale, __y)}
                    : _Z{__minor / __scale, __with_sign(__major / __scale, __y)};
  }

  // `sinh(x) * odd` and `cosh(x) * even`.
  _Z __hyperbolic_times(_Tp __odd, _Tp __even) const {
    if (__abs(__x) < __large_exponent)
      return {__spirv_ocl_sinh(__x) * __odd, __spirv_ocl_cosh(__x) * __even};
    return {__exp_times(__abs(__x), __odd, __with_sign(0.5, __x)), __exp_times(__abs(__x), __even, 0.5)};
  }

  _Z __sinh() const {
    if (__y == 0)
      return {__spirv_ocl_sinh(__x), __y};
    if (!__spirv_IsFinite(__y) && (__x == 0 || __spirv_IsInf(__x)))
      return {__x, __nan()};
    return __hyperbolic_times(__spirv_ocl_cos(__y), __spirv_ocl_sin(__y));
  }

  _Z __cosh() const {
    if (__y == 0)
      return {__spirv_ocl_cosh(__x), __with_sign(1, __x) * __y};
    if (!__spirv_IsFinite(__y) && (__x == 0 || __spirv_IsInf(__x)))
      return __x == 0 ? _Z{__nan(), 0} : _Z{__abs(__x), __nan()};
    const _Z __parts = __hyperbolic_times(__spirv_ocl_sin(__y), __spirv_ocl_cos(__y));
    return {__parts.__y, __parts.__x};
  }

  // This and the inverse functions follow Kahan's "Branch cuts for complex elementary functions".
  _Z __tanh() const {
    if (__y == 0)
      return {__spirv_ocl_tanh(__x), __y};
    if (!__spirv_IsFinite(__y))
      return __spirv_IsInf(__x) ? _Z{__with_sign(1, __x), 0} : _Z{__x == 0 ? __x : __nan(), __nan()};
    const _Tp __tangent = __spirv_ocl_tan(__y), __secant_squared = 1 + __tangent * __tangent;
    if (__abs(__x) > __large_exponent)
      return {__with_sign(1, __x), 4 * __tangent / __secant_squared * __spirv_ocl_exp(-2 * __abs(__x))};
    const _Tp __sine = __spirv_ocl_sinh(__x), __divisor = 1 + __secant_squared * __sine * __sine;
    return {__secant_squared * __spirv_ocl_cosh(__x) * __sine / __divisor, __tangent / __divisor};
  }

  // The angles of the arc sine and the arc cosine, and the magnitude of their imaginary part.
  struct _Arcs {
    _Tp __of_sine, __of_cosine, __imaginary;
  };

  _Arcs __arcs() const {
    if (__is_large())
      return {__spirv_ocl_atan2(__x, __abs(__y)), __spirv_ocl_atan2(__abs(__y), __x),
              __log_of_modulus() + __log_two};
    if (__x == 0)
      return {__x, __right_angle, __spirv_ocl_asinh(__abs(__y))};
    const _Z __m = _Z{1 - __x, -__y}.__sqrt(), __p = _Z{1 + __x, __y}.__sqrt();
    return {__spirv_ocl_atan2(__x, __m.__x * __p.__x - __m.__y * __p.__y),
            2 * __spirv_ocl_atan2(__m.__x, __p.__x),
            __spirv_ocl_asinh(__abs(__m.__x * __p.__y - __m.__y * __p.__x))};
  }

  _Z __asin() const {
    const _Arcs __a = __arcs();
    return {__a.__of_sine, __with_sign(__a.__imaginary, __y)};
  }

  _Z __acos() const {
    const _Arcs __a = __arcs();
    return {__a.__of_cosine, -__with_sign(__a.__imaginary, __y)};
  }

  _Z __acosh() const {
    const _Arcs __a = __arcs();
    return {__a.__imaginary, __with_sign(__a.__of_cosine, __y)};
  }

  _Z __atanh() const {
    const _Tp __a = __abs(__x), __far_angle = __spirv_IsNan(__y) ? __y : __with_sign(__right_angle, __y);
    if (__is_infinite())
      return {__with_sign(0, __x), __far_angle};
    if (__x == 0)
      return {__x, __spirv_ocl_atan(__y)};
    if (__is_large()) {
      const _Tp __modulus = __spirv_ocl_hypot(__x / 2, __y / 2);
      return {__x / 4 / __modulus / __modulus, __spirv_IsNan(__modulus) ? __modulus : __far_angle};
    }
    const _Tp __along = __a == 1 && __abs(__y) < _Limits::epsilon()
                            ? (__log_two - __spirv_ocl_log(__abs(__y))) / 2
                            : __spirv_ocl_log1p(4 * __a / ((1 - __a) * (1 - __a) + __y * __y)) / 4;
    return {__with_sign(__along, __x), __spirv_ocl_atan2(2 * __y, (1 - __a) * (1 + __a) - __y * __y) / 2};
  }

  _Z __sin() const { return __times_i().__sinh().__over_i(); }
  _Z __cos() const { return __times_i().__cosh(); }
  _Z __tan() const { return __times_i().__tanh().__over_i(); }
  _Z __atan() const { return __times_i().__atanh().__over_i(); }
  _Z __asinh() const { return __times_i().__asin().__over_i(); }
};

// Such a function takes the place of the host's, also behind the builtin of its name.
#define __SYCL_OFFLOAD_DEFINE(type, signature, real, imaginary, call)                                        \
  extern "C" __attribute__((sycl_device_only, always_inline)) __complex__ type signature {                   \
    const auto __result = __sycl_offload_complex<type>{real, imaginary}.call;                                \
    return {__result.__x, __result.__y};                                                                     \
  }
#define __SYCL_OFFLOAD_UNARY(name)                                                                           \
  __SYCL_OFFLOAD_DEFINE(float, c##name##f(__complex__ float __z), __real__ __z, __imag__ __z, __##name())    \
  __SYCL_OFFLOAD_DEFINE(double, c##name(__complex__ double __z), __real__ __z, __imag__ __z, __##name())
#define __SYCL_OFFLOAD_BINARY(type, power, quotient)                                                         \
  __SYCL_OFFLOAD_DEFINE(type, power(__complex__ type __z, __complex__ type __w), __real__ __z, __imag__ __z, \
                        __pow({__real__ __w, __imag__ __w}))                                                 \
  __SYCL_OFFLOAD_DEFINE(type, quotient(type __a, type __b, type __c, type __d), __a, __b, __over({__c, __d}))

__SYCL_OFFLOAD_BINARY(float, cpowf, __divsc3)
__SYCL_OFFLOAD_BINARY(double, cpow, __divdc3)
__SYCL_OFFLOAD_UNARY(exp)
__SYCL_OFFLOAD_UNARY(log)
__SYCL_OFFLOAD_UNARY(sqrt)
__SYCL_OFFLOAD_UNARY(sin)
__SYCL_OFFLOAD_UNARY(cos)
__SYCL_OFFLOAD_UNARY(tan)
__SYCL_OFFLOAD_UNARY(sinh)
__SYCL_OFFLOAD_UNARY(cosh)
__SYCL_OFFLOAD_UNARY(tanh)
__SYCL_OFFLOAD_UNARY(asin)
__SYCL_OFFLOAD_UNARY(acos)
__SYCL_OFFLOAD_UNARY(atan)
__SYCL_OFFLOAD_UNARY(asinh)
__SYCL_OFFLOAD_UNARY(acosh)
__SYCL_OFFLOAD_UNARY(atanh)

#undef __SYCL_OFFLOAD_BINARY
#undef __SYCL_OFFLOAD_UNARY
#undef __SYCL_OFFLOAD_DEFINE

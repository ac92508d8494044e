// C's maths functions, which the toolchain's libraries for NVIDIA and AMD lack. Its <cmath> has them inline,
// but a builtin such as `__builtin_cbrt` may call them by name.
#define DEVICE extern "C" __attribute__((sycl_device))

#define UNARY(name)                                                                                          \
  DEVICE float name##f(float x) { return __spirv_ocl_##name(x); }                                            \
  DEVICE double name(double x) { return __spirv_ocl_##name(x); }
#define BINARY(name)                                                                                         \
  DEVICE float name##f(float x, float y) { return __spirv_ocl_##name(x, y); }                                \
  DEVICE double name(double x, double y) { return __spirv_ocl_##name(x, y); }

// clang-format off
UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt) UNARY(cos) UNARY(cosh)
UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(lgamma) UNARY(log) UNARY(log10)
UNARY(log1p) UNARY(log2) UNARY(logb) UNARY(sin) UNARY(sinh) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(tgamma)
BINARY(atan2) BINARY(fdim) BINARY(fmod) BINARY(hypot) BINARY(nextafter) BINARY(pow) BINARY(remainder);
// clang-format on

DEVICE float scalbnf(float x, int n) { return __spirv_ocl_ldexp(x, n); }
DEVICE double scalbn(double x, int n) { return __spirv_ocl_ldexp(x, n); }
DEVICE float remquof(float x, float y, int *quotient) {
  return __spirv_ocl_remquo(double(x), double(y), quotient);
}
DEVICE double remquo(double x, double y, int *quotient) { return __spirv_ocl_remquo(x, y, quotient); }

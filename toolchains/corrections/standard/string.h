// Lets unoptimised device code call the searches that C++ overloads. The C library defines them inline only
// for optimised code, and the front end refuses an undefined function that is no builtin.
#pragma once
#include_next <string.h>

#if defined(__SYCL_DEVICE_ONLY__) && defined(__CORRECT_ISO_CPP_STRING_H_PROTO) && !defined(__OPTIMIZE__)
#define __SYCL_OFFLOAD_DECLARE(type, name, ...)                                                              \
  extern "C++" __attribute__((sycl_device)) type *name(type *, __VA_ARGS__) __THROW;                         \
  extern "C++" __attribute__((sycl_device)) const type *name(const type *, __VA_ARGS__) __THROW;
__SYCL_OFFLOAD_DECLARE(void, memchr, int, size_t)
__SYCL_OFFLOAD_DECLARE(char, strchr, int)
__SYCL_OFFLOAD_DECLARE(char, strrchr, int)
__SYCL_OFFLOAD_DECLARE(char, strpbrk, const char *)
__SYCL_OFFLOAD_DECLARE(char, strstr, const char *)
#undef __SYCL_OFFLOAD_DECLARE
#endif

// The toolchain's header declares `__assert_fail` without `noexcept`. That is right only after the C
// library's own declaration, which `NDEBUG` leaves out.
#pragma once

#if defined(__SYCL_DEVICE_ONLY__) && defined(NDEBUG)
extern "C" void __assert_fail(const char *, const char *, unsigned, const char *) noexcept
    __attribute__((__noreturn__));
#endif

#include_next <sycl/builtins.hpp>

// Ends a precompiled prefix.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
#undef __builtin_field_type
#undef __builtin_base_type
#undef __builtin_num_fields
#undef __builtin_num_bases
#ifdef __SYCL_OFFLOAD_MARKS_THROWS
#undef __SYCL_OFFLOAD_MARKS_THROWS
#undef _GLIBCXX_THROW_OR_ABORT
#define _GLIBCXX_THROW_OR_ABORT(_EXC) (throw(_EXC))
#endif
#ifdef __SYCL_OFFLOAD_MARKS_COUNTS
#undef __SYCL_OFFLOAD_MARKS_COUNTS
#undef __libc_single_threaded
#endif
#pragma clang diagnostic pop

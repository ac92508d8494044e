// A compile reads this right after a precompiled header.
#pragma clang system_header

// Clang mangles an expression as it was spelt when it first met it, and SYCL's headers spell one in
// two ways. This has clang read the declarations with the first spelling before any other.
struct __sycl_offload_first_spellings : sycl::ext::oneapi::accessor_property_list<> {
  using accessor_property_list::get_property;
  using accessor_property_list::has_property;
};

#ifdef __SYCL_DEVICE_ONLY__
template <class T, unsigned I> struct __sycl_offload_field {
  static decltype(__builtin_field_type(T, I)) value;
};
template <class T, unsigned I> struct __sycl_offload_base {
  static decltype(__builtin_base_type(T, I)) value;
};
template <class T> struct __sycl_offload_count {
  static constexpr auto fields = __builtin_num_fields(T);
  static constexpr auto bases = __builtin_num_bases(T);
};

// Code generation learns the aspects only by seeing such an enum defined. Without it, kernels
// would silently lose their requirements.
#pragma push_macro("__SYCL_ASPECT")
#pragma push_macro("__SYCL_ASPECT_DEPRECATED")
#pragma push_macro("__SYCL_ASPECT_DEPRECATED_ALIAS")
#define __SYCL_ASPECT(name, number) name = number,
#define __SYCL_ASPECT_DEPRECATED(name, number, message) name = number,
#define __SYCL_ASPECT_DEPRECATED_ALIAS(name, number, message) name = number,
enum class __SYCL_TYPE(aspect) __sycl_offload_aspect {
#include <sycl/info/aspects.def>
#include <sycl/info/aspects_deprecated.def>
};
#pragma pop_macro("__SYCL_ASPECT")
#pragma pop_macro("__SYCL_ASPECT_DEPRECATED")
#pragma pop_macro("__SYCL_ASPECT_DEPRECATED_ALIAS")
#endif

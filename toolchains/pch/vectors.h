// Instantiates the usual vectors. Each takes a hundredth of the time of sycl.hpp, so a project that
// has none would notice a longer list.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
static_assert(sizeof(sycl::vec<float, 2>) + sizeof(sycl::vec<float, 3>) + sizeof(sycl::vec<float, 4>) +
                  sizeof(sycl::vec<double, 2>) + sizeof(sycl::vec<sycl::half, 2>) +
                  sizeof(sycl::vec<int, 2>) + sizeof(sycl::vec<int, 4>) + sizeof(sycl::vec<unsigned, 4>) !=
              0);
#pragma clang diagnostic pop

// What the front end makes of this shows how it treats any kernel for one architecture.
struct Arguments {
  float *data;
  _Float16 half;
  long count[4];
};

template <class Name, class Body> [[clang::sycl_kernel]] void launch(const Body &body) { body(); }

void run(Arguments arguments) {
  launch<class Plain>([=] {
    arguments.data[0] = arguments.half * arguments.half + arguments.data[1] / 3;
    __atomic_fetch_add(arguments.data, arguments.count[1], __ATOMIC_RELAXED);
  });
#ifdef SUB_GROUP
  launch<class Sized>([]() [[sycl::reqd_sub_group_size(32)]] {});
#endif
}

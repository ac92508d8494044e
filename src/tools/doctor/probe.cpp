// What `sycl-offload doctor` builds and runs for each target.
#include <sycl/sycl.hpp>

int main() {
  sycl::queue queue;
  float *value = sycl::malloc_shared<float>(1, queue);
  *value = 1764;
  queue.single_task<class Probe>([=] { *value = sycl::sqrt(*value); }).wait_and_throw();
  return sycl::round(*value) == 42 ? 0 : 1;
}

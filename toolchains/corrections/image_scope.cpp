// The runtime copies to an image-scope global only in the first image that lists its id. So each further
// target lists it under an id of its own, and the linker sends the program's calls here, to be given the
// right one.
//
// The link defines `TARGETS`: each one's suffix for the ids and its test of `device`, the runtime's favourite
// first.
#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <sycl/sycl.hpp>

namespace {

using sycl::backend;
using sycl::ext::oneapi::experimental::architecture;
using Events = std::vector<sycl::event>;

struct Target {
  const char *suffix;
  bool (*runs_on)(sycl::device device);
};

#define TARGET(suffix, test) {suffix, [](sycl::device device) { return test; }},
const Target targets[] = {TARGETS};

// Globals are registered while the program starts, and may be copied while it ends.
struct Registered {
  std::mutex lock;
  std::set<const void *> globals;
};

Registered &registered() {
  static auto *const all = new Registered;
  return *all;
}

// The runtime only looks an address up, so this need not point at anything.
void *alias(const void *global, const Target &target) {
  const std::uintptr_t number = *target.suffix ? &target - targets + 1 : 0;
  return reinterpret_cast<void *>(reinterpret_cast<std::uintptr_t>(global) + (number << 56));
}

void *alias_for(const sycl::device &device, const void *global, bool has_image_scope) {
  const std::lock_guard guard(registered().lock);
  for (const Target &target : targets)
    if (has_image_scope && registered().globals.count(global) && target.runs_on(device))
      return alias(global, target);
  return const_cast<void *>(global);
}

} // namespace

// Declares the runtime's function as `real_<name>`, and starts the one that the linker puts in its place.
#define WRAP(symbol, result, name, ...)                                                                      \
  result real_##name(__VA_ARGS__) asm("__real_" symbol);                                                     \
  __attribute__((visibility("hidden"))) result name(__VA_ARGS__) asm("__wrap_" symbol);                      \
  result name(__VA_ARGS__)

WRAP("_ZN4sycl3_V16detail17device_global_map3addEPKvPKc", void, add, const void *global, const char *id) {
  real_add(global, id);
  for (const Target &target : targets)
    if (*target.suffix)
      real_add(alias(global, target), (std::string(id) + target.suffix).c_str());
  const std::lock_guard guard(registered().lock);
  registered().globals.insert(global);
}

WRAP("_ZN4sycl3_V15queue20memcpyToDeviceGlobalEPvPKvbmmRKSt6vectorINS0_5eventESaIS6_EE", sycl::event,
     queue_write, sycl::queue &queue, void *global, const void *from, bool scoped, size_t size, size_t offset,
     const Events &after) {
  return real_queue_write(queue, alias_for(queue.get_device(), global, scoped), from, scoped, size, offset,
                          after);
}

WRAP("_ZN4sycl3_V15queue22memcpyFromDeviceGlobalEPvPKvbmmRKSt6vectorINS0_5eventESaIS6_EE", sycl::event,
     queue_read, sycl::queue &queue, void *to, const void *global, bool scoped, size_t size, size_t offset,
     const Events &after) {
  return real_queue_read(queue, to, alias_for(queue.get_device(), global, scoped), scoped, size, offset,
                         after);
}

WRAP("_ZN4sycl3_V17handler20memcpyToDeviceGlobalEPKvS3_bmm", void, handler_write, sycl::handler &handler,
     const void *global, const void *from, bool scoped, size_t size, size_t offset) {
  const sycl::device device = sycl::detail::getDeviceFromHandler(handler);
  real_handler_write(handler, alias_for(device, global, scoped), from, scoped, size, offset);
}

WRAP("_ZN4sycl3_V17handler22memcpyFromDeviceGlobalEPvPKvbmm", void, handler_read, sycl::handler &handler,
     void *to, const void *global, bool scoped, size_t size, size_t offset) {
  const sycl::device device = sycl::detail::getDeviceFromHandler(handler);
  real_handler_read(handler, to, alias_for(device, global, scoped), scoped, size, offset);
}

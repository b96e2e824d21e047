// SPDX-License-Identifier: Apache-2.0
#include <malloc.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <tether/host.hpp>
#include <thread>

#include "native_api.hpp"

namespace tether::test {
namespace {

class HostApi final : public NativeApi {
  static Host::native_stream queue(void* stream) {
    return static_cast<Host::native_stream>(stream);
  }

 public:
  std::string missing() override { return ""; }
  void* create_stream(int /*priority*/) override { return Host::create_stream(); }
  void destroy_stream(AnyStream stream) override { Host::destroy_stream(queue(stream)); }
  void synchronize(AnyStream stream) override { Host::synchronize(queue(stream)); }
  void callback(AnyStream stream, std::function<void()> function) override {
    Host::launch(queue(stream), std::move(function));
  }
  void fill(AnyStream stream, void* data, unsigned char value, std::size_t bytes) override {
    callback(stream, [=] { std::memset(data, value, bytes); });
  }
  void copy(AnyStream stream, void* to, const void* from, std::size_t bytes) override {
    callback(stream, [=] { std::memcpy(to, from, bytes); });
  }
  void* allocate(std::size_t bytes, bool /*pinned*/) override {
    return std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  }
  void free(void* data, bool /*pinned*/) override { std::free(data); }

  std::string device_name() override {
    std::ifstream cpus("/proc/cpuinfo");
    std::string line;
    while (std::getline(cpus, line) && !line.starts_with("model name")) {
    }
    return (cpus ? line.substr(line.find(':') + 2) : "CPU") + ", " +
           std::to_string(std::thread::hardware_concurrency()) + " cores";
  }
  std::size_t bytes_in_use() override {
    const auto heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  }
  void* allocate_async(AnyStream /*stream*/, std::size_t bytes) override {
    return std::malloc(bytes);
  }
  void free_async(AnyStream /*stream*/, void* data) override { std::free(data); }
};

}  // namespace

template <>
NativeApi& native_api<Host>() {
  static HostApi instance;
  return instance;
}

}  // namespace tether::test

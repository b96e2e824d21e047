// SPDX-License-Identifier: Apache-2.0
#pragma once

// Include the vendor's header first, and define GPU(name) to put its prefix on a name.

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "native_api.hpp"

#define API_NAMESPACE GPU(_api)
#define API_CALL(name, ...) check(GPU(name)(__VA_ARGS__), #name)

namespace tether::test::API_NAMESPACE {

class GpuApi : public NativeApi {
  using Stream = GPU(Stream_t);
  using Graph = GPU(GraphExec_t);

 public:
  std::string missing() override {
    int count = 0;
    const auto status = GPU(GetDeviceCount)(&count);
    if (status != GPU(Success) || count == 0) return GPU(GetErrorName)(status);
    // The driver waits for callbacks when it enlarges its table of streams, and gates are those.
    std::vector<void*> streams(std::exchange(m_warm, true) ? 0 : 160);
    for (void*& stream : streams) stream = create_stream(0);
    for (void* stream : streams) destroy_stream(stream);
    return "";
  }

  void* create_stream(int priority) override {
    Stream stream = nullptr;
    API_CALL(StreamCreateWithPriority, &stream, GPU(StreamNonBlocking), priority);
    return stream;
  }
  void destroy_stream(AnyStream stream) override { API_CALL(StreamDestroy, cast(stream)); }
  void synchronize(AnyStream stream) override { API_CALL(StreamSynchronize, cast(stream)); }
  void callback(AnyStream stream, std::function<void()> function) override {
    const auto call = [](Stream, GPU(Error_t), void* data) {
      (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(data)))();
    };
    API_CALL(StreamAddCallback, cast(stream), call, new std::function(std::move(function)), 0);
  }
  void fill(AnyStream stream, void* data, unsigned char value, std::size_t bytes) override {
    API_CALL(MemsetAsync, data, value, bytes, cast(stream));
  }
  void copy(AnyStream stream, void* to, const void* from, std::size_t bytes) override {
    API_CALL(MemcpyAsync, to, from, bytes, GPU(MemcpyDefault), cast(stream));
  }

  void* allocate(std::size_t bytes, bool pinned) override {
    void* data = nullptr;
    check(pinned ? GPU_MALLOC_PINNED(&data, bytes, 0) : GPU(Malloc)(&data, bytes), "allocate");
    return data;
  }
  void free(void* data, bool pinned) override {
    check(pinned ? GPU_FREE_PINNED(data) : GPU(Free)(data), "free");
  }

  std::string device_name() override {
    GPU_PROPERTIES properties{};
    API_CALL(GetDeviceProperties, &properties, 0);
    return properties.name;
  }
  std::size_t bytes_in_use() override {
    std::size_t unused = 0;
    std::size_t total = 0;
    API_CALL(MemGetInfo, &unused, &total);
    return total - unused;
  }
  void* allocate_async(AnyStream stream, std::size_t bytes) override {
    void* data = nullptr;
    API_CALL(MallocAsync, &data, bytes, cast(stream));
    return data;
  }
  void free_async(AnyStream stream, void* data) override {
    API_CALL(FreeAsync, data, cast(stream));
  }
  std::shared_ptr<void> keep_async_memory() override {
    const auto keep = [](std::uint64_t bytes) {
      GPU(MemPool_t) pool = nullptr;
      API_CALL(DeviceGetDefaultMemPool, &pool, 0);
      API_CALL(MemPoolSetAttribute, pool, GPU(MemPoolAttrReleaseThreshold), &bytes);
      check(GPU(DeviceSynchronize)(), "DeviceSynchronize");
      API_CALL(MemPoolTrimTo, pool, 0);
    };
    keep(UINT64_MAX);
    return {nullptr, [keep](void*) { keep(0); }};
  }

  void begin_capture(AnyStream stream) override {
    API_CALL(StreamBeginCapture, cast(stream), GPU(StreamCaptureModeGlobal));
  }
  void* end_capture(AnyStream stream) override {
    GPU(Graph_t) graph = nullptr;
    Graph executable = nullptr;
    API_CALL(StreamEndCapture, cast(stream), &graph);
    API_CALL(GraphInstantiateWithFlags, &executable, graph, 0);
    API_CALL(GraphDestroy, graph);
    return executable;
  }
  void launch_graph(void* graph, AnyStream stream) override {
    API_CALL(GraphLaunch, static_cast<Graph>(graph), cast(stream));
  }
  void destroy_graph(void* graph) override {
    API_CALL(GraphExecDestroy, static_cast<Graph>(graph));
  }

 private:
  static Stream cast(void* stream) { return static_cast<Stream>(stream); }
  static void check(GPU(Error_t) status, const char* call) {
    if (status == GPU(Success)) return;
    throw std::runtime_error(std::string(call) + ": " + GPU(GetErrorName)(status));
  }

  bool m_warm = false;
};

}  // namespace tether::test::API_NAMESPACE

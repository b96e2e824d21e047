// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <utility>

#include "devices.hpp"
#include "sycl_calls.hpp"

namespace tether::detail::sycl_backend {

class SyclGraphs final : public GraphDriver {
  using Graph = sycl::ext::oneapi::experimental::command_graph<>;
  using Executable = decltype(std::declval<Graph>().finalize());

 public:
  void begin_capture(void* stream) override {
    const sycl::device device = as_queue(stream).get_device();
    if (!device.has(sycl::aspect::ext_oneapi_limited_graph)) {
      fail("tether::Instance::capture", "the SYCL device " +
                                            quote(device.get_info<sycl::info::device::name>()) +
                                            " lacks the graph extension. Set TETHER_REPLAY=off");
    }
    t_device = devices().number_of(as_queue(stream));
    checked("sycl::command_graph::begin_recording",
            [&] { t_graph.emplace(as_queue(stream)).begin_recording(as_queue(stream)); });
  }

  void* end_capture(void* /*stream*/, GraphInspector& /*inspector*/) override {
    return checked("sycl::command_graph::finalize", []() -> void* {
      Graph graph = *std::exchange(t_graph, std::nullopt);
      graph.end_recording();
      return graph.get_nodes().empty() ? nullptr : new Executable(graph.finalize());
    });
  }

  void launch(void* graph, void* stream) override {
    checked("sycl::queue::ext_oneapi_graph",
            [&] { as_queue(stream).ext_oneapi_graph(*static_cast<Executable*>(graph)); });
  }

  void destroy(void* graph) override { delete static_cast<Executable*>(graph); }

  void upload(void* to, const void* from, std::size_t bytes) override {
    checked("sycl::queue::memcpy",
            [&] { devices().idle_queue(t_device).memcpy(to, from, bytes).wait(); });
  }

  bool knows_memory(const void* address) override {
    const sycl::context context = devices().idle_queue(t_device).get_context();
    return sycl::get_pointer_type(address, context) != sycl::usm::alloc::unknown;
  }

 private:
  // Of this thread's latest capture.
  static inline thread_local std::optional<Graph> t_graph;
  static inline thread_local int t_device = 0;
};

}  // namespace tether::detail::sycl_backend

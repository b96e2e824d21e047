// SPDX-License-Identifier: Apache-2.0
// The calls for graphs that CUDA and HIP spell alike. See gpu_driver.hpp for how to include it.
#pragma once

#include <memory>
#include <vector>

#include "gpu_driver.hpp"

namespace tether::detail::TETHER_GPU_NAMESPACE {

using NativeGraph = TETHER_GPU(Graph_t);
using NativeNode = TETHER_GPU(GraphNode_t);
using NativeExecutable = TETHER_GPU(GraphExec_t);

class GpuGraphs : public GraphDriver {
 public:
  void begin_capture(void* stream) override {
    TETHER_CALL(StreamBeginCapture, as_stream(stream), TETHER_GPU(StreamCaptureModeThreadLocal));
  }

  void* end_capture(void* stream, GraphInspector& inspector) override {
    NativeGraph graph = nullptr;
    TETHER_CALL(StreamEndCapture, as_stream(stream), &graph);
    const auto destroy = [](NativeGraph each) {
      static_cast<void>(TETHER_GPU(GraphDestroy)(each));
    };
    const std::unique_ptr<std::remove_pointer_t<NativeGraph>, decltype(destroy)> owner(graph,
                                                                                       destroy);

    std::size_t count = 0;
    TETHER_CALL(GraphGetNodes, graph, nullptr, &count);
    if (count == 0) return nullptr;
    inspect(graph, count, inspector);
    NativeExecutable executable = nullptr;
    TETHER_CALL(GraphInstantiateWithFlags, &executable, graph, m_instantiate_flags);
    return executable;
  }

  void launch(void* graph, void* stream) override {
    TETHER_CALL(GraphLaunch, static_cast<NativeExecutable>(graph), as_stream(stream));
  }

  void destroy(void* graph) override {
    const Relaxed relaxed;
    TETHER_CALL(GraphExecDestroy, static_cast<NativeExecutable>(graph));
  }

  /// The per-thread stream is never part of a capture of Tether's.
  void upload(void* to, const void* from, std::size_t bytes) override {
    const Relaxed relaxed;
    TETHER_CALL(MemcpyAsync, to, from, bytes, TETHER_GPU(MemcpyDefault),
                TETHER_GPU(StreamPerThread));
    TETHER_CALL(StreamSynchronize, TETHER_GPU(StreamPerThread));
  }

  std::uint64_t capture_id([[maybe_unused]] void* stream) override {
#if TETHER_GPU_HAS_USER_OBJECTS
    const Capture capture = capture_of(as_stream(stream));
    if (capture.status == TETHER_GPU(StreamCaptureStatusActive)) return capture.id + 1;
#endif
    return 0;
  }
  void give_to_graph([[maybe_unused]] void* stream, void (*release)(void*), void* object) override {
#if TETHER_GPU_HAS_USER_OBJECTS
    TETHER_GPU(UserObject_t) owner = nullptr;
    try {
      TETHER_CALL(UserObjectCreate, &owner, object, release, 1,
                  TETHER_GPU(UserObjectNoDestructorSync));
      TETHER_CALL(GraphRetainUserObject, capture_of(as_stream(stream)).graph, owner, 1,
                  TETHER_GPU(GraphUserObjectMove));
    } catch (...) {
      owner == nullptr ? release(object) : TETHER_CALL(UserObjectRelease, owner, 1);
      throw;
    }
#else
    release(object);
    fail("tether::Instance",
         "this GPU runtime cannot tie an object's lifetime to a graph. Update the runtime");
#endif
  }

 protected:
  GpuGraphs() {
    // The two came together: an executable graph then counts its holders.
    m_traits.owns_objects = m_traits.destroys_in_flight = TETHER_GPU_HAS_USER_OBJECTS;
  }
  ~GpuGraphs() = default;

  /// Tells the inspector what the runtime can find out about the graph's `count` nodes.
  virtual void inspect(NativeGraph /*graph*/, std::size_t /*count*/,
                       GraphInspector& /*inspector*/) {}

  static std::vector<NativeNode> nodes_of(NativeGraph graph, std::size_t count) {
    std::vector<NativeNode> nodes(count);
    TETHER_CALL(GraphGetNodes, graph, nodes.data(), &count);
    return nodes;
  }

#if TETHER_GPU_HAS_USER_OBJECTS
  struct Capture {
    TETHER_GPU(StreamCaptureStatus) status {};
    unsigned long long id = 0;
    NativeGraph graph = nullptr;
  };
  virtual Capture capture_of(NativeStream stream) = 0;
#endif

  unsigned long long m_instantiate_flags = 0;
};

}  // namespace tether::detail::TETHER_GPU_NAMESPACE

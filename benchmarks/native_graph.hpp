// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "harness.hpp"

namespace tether::bench {

/// A graph that is captured and launched with the driver's own calls.
template <class B>
class NativeGraph {
 public:
  template <class Function>
  NativeGraph(typename B::native_stream stream, const Function& function) : m_stream(stream) {
    test::NativeApi& api = test::native_api<B>();
    api.begin_capture(stream);
    function();
    m_graph.reset(api.end_capture(stream), [&api](void* graph) { api.destroy_graph(graph); });
  }

  void launch() const { test::native_api<B>().launch_graph(m_graph.get(), m_stream); }

 private:
  typename B::native_stream m_stream;
  std::shared_ptr<void> m_graph;
};

}  // namespace tether::bench

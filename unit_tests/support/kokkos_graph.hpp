// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Graph.hpp>

namespace tether::test {

/// Kokkos's create_graph, whose first argument is a device handle in the newest versions.
template <class Exec, class Nodes>
auto make_graph(const Exec& exec, const Nodes& nodes) {
#if __has_include(<impl/Kokkos_DeviceHandle.hpp>)
  return Kokkos::Experimental::create_graph(Kokkos::Experimental::get_device_handle(exec), nodes);
#else
  return Kokkos::Experimental::create_graph(exec, nodes);
#endif
}

}  // namespace tether::test

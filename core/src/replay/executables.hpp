// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "device/driver.hpp"

namespace tether::detail {

/// The driver's executable graphs that make up one Graph.
///
/// A library may wait until these are destroyed, as ncclCommDestroy does, so that cannot be left to
/// a later call of Tether's. But the last handle may be released where driver calls are forbidden,
/// such as in a stream callback. A thread of Tether's therefore destroys them.
class Executables : public std::enable_shared_from_this<Executables> {
 public:
  Executables(Driver& driver, int device) noexcept : m_driver(driver), m_device(device) {}

  void add(void* graph);
  /// Hands them to that thread, if the driver can destroy a graph that is still running.
  void destroy_soon() noexcept;
  /// Returns once they are destroyed, by whichever thread.
  void destroy() noexcept;

 private:
  Driver& m_driver;
  int m_device;
  bool m_has_thread = false;
  std::mutex m_mutex;
  std::vector<void*> m_graphs;
};

}  // namespace tether::detail

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <sycl/sycl.hpp>
#include <tether/error.hpp>
#include <vector>

namespace tether::detail::sycl_backend {

/// How many contexts may be used beside the default ones. Each has pools and caches of its own.
inline constexpr std::size_t other_contexts = 16;

/// Numbers each pair of a device and a context, since memory belongs to both. The devices in their
/// default contexts come first, and other pairs as they are met.
class Devices {
 public:
  explicit Devices(const std::vector<sycl::device>& devices) : m_listed(devices.size()) {
    for (const sycl::device& device : devices) m_places.push_back({device, std::nullopt});
  }

  int most() const noexcept { return static_cast<int>(m_listed + other_contexts); }
  int count() {
    const std::lock_guard lock(m_mutex);
    return static_cast<int>(m_places.size());
  }

  /// Only OpenCL's free on a CPU is known not to wait for the device.
  bool frees_wait() {
    const std::lock_guard lock(m_mutex);
    return std::ranges::any_of(m_places, [](const Place& place) {
      return place.device.get_backend() != sycl::backend::opencl || !place.device.is_cpu();
    });
  }

  int number_of(const sycl::queue& queue) {
    const sycl::device device = queue.get_device();
    const sycl::context context = queue.get_context();
    const std::lock_guard lock(m_mutex);
    int number = 0;
    for (Place& place : m_places) {
      if (place.device == device && place.queue().get_context() == context) return number;
      ++number;
    }
    if (number == most()) {
      fail("tether::Sycl", "the program's queues are in more than " +
                               std::to_string(other_contexts) +
                               " contexts of its own. Let them share a context");
    }
    m_places.push_back({device, sycl::queue(context, device, sycl::property::queue::in_order())});
    return number;
  }

  /// A queue that never has work.
  sycl::queue idle_queue(int number) {
    const std::lock_guard lock(m_mutex);
    return m_places[number].queue();
  }

  /// For finalize: lets go of every context.
  void clear() {
    const std::lock_guard lock(m_mutex);
    m_places.resize(m_listed);
    for (Place& place : m_places) place.made.reset();
  }

 private:
  struct Place {
    /// Made late, since it takes memory on a device that may be another rank's.
    const sycl::queue& queue() {
      return made ? *made : made.emplace(device, sycl::property::queue::in_order());
    }

    sycl::device device;
    std::optional<sycl::queue> made;
  };

  std::size_t m_listed;
  std::mutex m_mutex;
  std::vector<Place> m_places;
};

/// The process's one numbering. Throws Error if SYCL has no device.
Devices& devices();

}  // namespace tether::detail::sycl_backend

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "device/events.hpp"
#include "device/mark_thread.hpp"

namespace tether::detail {

/// Completes when all work submitted before it, on every device in use, has finished.
/// It names no stream, so it also covers streams that their owners have destroyed.
class Mark {
 public:
  Mark(Mark&&) noexcept = default;
  ~Mark();

  bool done() const;
  /// The native event, if the mark consists of just one. Otherwise null.
  void* only_event() const noexcept { return m_parts.size() == 1 ? m_parts[0].event : nullptr; }

 private:
  friend class Marks;

  struct Part {
    int device = 0;
    void* event = nullptr;
    MarkThread* thread = nullptr;
    std::uint64_t ticket = 0;
  };

  Mark(Driver& driver, Events& events) noexcept : m_driver(driver), m_events(events) {}

  Driver& m_driver;
  Events& m_events;
  std::vector<Part> m_parts;
};

/// Takes marks, with the driver where it can, and otherwise with a thread for each device.
class Marks {
 public:
  Marks(Driver& driver, Events& events, CaptureGate& gate, bool force_threads);

  /// From now on, marks cover `device`.
  void use_device(int device) noexcept {
    if (!m_devices[device].used.load()) m_devices[device].used = true;
  }
  std::vector<int> devices_in_use() const;
  bool native() const noexcept { return m_native; }
  /// How long a mark may take on idle devices.
  std::chrono::microseconds latency() const noexcept;

  /// Not thread-safe.
  Mark take();
  /// The narrower form, for a stream of Tether's own: its work alone.
  Mark take_on(void* stream, int device);
  void stop() noexcept;

 private:
  struct Device {
    std::atomic<bool> used{false};
    std::unique_ptr<MarkThread> thread;
  };

  Driver& m_driver;
  Events& m_events;
  CaptureGate& m_gate;
  bool m_native;
  std::vector<Device> m_devices;
};

}  // namespace tether::detail

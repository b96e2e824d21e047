// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/peak_counter.hpp"
#include "device/driver.hpp"

namespace tether::detail {

/// Creates and recycles native events.
class Events {
 public:
  /// Gives an event back at the end of a scope.
  class Loan {
   public:
    Loan(Events& events, void* event, int device) noexcept
        : m_events(events), m_event(event), m_device(device) {}
    ~Loan() { m_events.give(m_event, m_device); }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    void* get() const noexcept { return m_event; }

   private:
    Events& m_events;
    void* m_event;
    int m_device;
  };

  Events(Driver& driver, PeakCounter& live);

  /// A native event recorded on `stream`.
  void* record(int device, void* stream, bool timed = false);
  /// A native event that stands for all work on `device` so far.
  void* record_mark(int device);

  /// An event that is timed, or was last recorded in a capture, is not `reusable`.
  void give(void* event, int device, bool reusable = true) noexcept;
  void trim() noexcept;

 private:
  template <class Record>
  void* take(int device, bool timed, const Record& record);
  void destroy(void* event, int device) noexcept;

  Driver& m_driver;
  PeakCounter& m_live;
  std::mutex m_mutex;
  std::vector<std::vector<void*>> m_spares;  // by device
};

}  // namespace tether::detail

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <stop_token>
#include <thread>

#include "device/capture_gate.hpp"
#include "device/driver.hpp"

namespace tether::detail {

/// Marks for a driver that cannot record them: a thread waits in a device synchronize.
class MarkThread {
 public:
  MarkThread(Driver& driver, CaptureGate& gate, int device);
  ~MarkThread() { stop(); }
  MarkThread(const MarkThread&) = delete;
  MarkThread& operator=(const MarkThread&) = delete;

  /// Returns a ticket for all work submitted so far.
  std::uint64_t request();
  /// Throws what the synchronize threw; the thread then tries again.
  bool done(std::uint64_t ticket);
  void stop() noexcept;

 private:
  void run(const std::stop_token& stop);

  Driver& m_driver;
  CaptureGate& m_gate;
  int m_device;
  std::mutex m_mutex;
  std::condition_variable_any m_changed;
  std::uint64_t m_requested = 0;
  std::uint64_t m_completed = 0;
  std::exception_ptr m_error;
  std::jthread m_thread;
};

}  // namespace tether::detail

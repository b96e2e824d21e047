// SPDX-License-Identifier: Apache-2.0
#include "device/mark_thread.hpp"

#include <utility>

#include "base/late_errors.hpp"
#include "base/tuning.hpp"

namespace tether::detail {

MarkThread::MarkThread(Driver& driver, CaptureGate& gate, int device)
    : m_driver(driver),
      m_gate(gate),
      m_device(device),
      m_thread([this](const std::stop_token& stop) { run(stop); }) {}

std::uint64_t MarkThread::request() {
  const std::lock_guard lock(m_mutex);
  m_changed.notify_all();
  return ++m_requested;
}

bool MarkThread::done(std::uint64_t ticket) {
  const std::lock_guard lock(m_mutex);
  if (m_completed >= ticket) return true;
  if (!m_error) return false;
  m_changed.notify_all();
  std::rethrow_exception(std::exchange(m_error, nullptr));
}

void MarkThread::stop() noexcept {
  m_thread = {};
  // No later poll would throw it.
  if (m_error) LateErrors::report("waiting for the device", std::exchange(m_error, nullptr));
}

void MarkThread::run(const std::stop_token& stop) {
  std::unique_lock lock(m_mutex);
  const auto has_work = [&] { return m_requested > m_completed && !m_error; };
  while (m_changed.wait(lock, stop, has_work) && !stop.stop_requested()) {
    std::uint64_t reached = m_requested;
    std::exception_ptr error;
    lock.unlock();
    try {
      if (const CaptureGate::Section section(m_gate, /*serves_others=*/true); section) {
        m_driver.set_device(m_device);
        m_driver.synchronize_device();
      } else {
        reached = 0;
        std::this_thread::sleep_for(tuning::poll_interval);
      }
    } catch (...) {
      reached = 0;
      error = std::current_exception();
    }
    lock.lock();
    if (reached != 0) m_completed = reached;
    m_error = std::move(error);
  }
}

}  // namespace tether::detail

#include "device/mark_thread.hpp"

#include <utility>

#include "base/late_errors.hpp"

namespace tether::detail {

MarkThread::MarkThread(Driver& driver, CaptureGate& gate, int device)
    : m_driver(driver), m_gate(gate), m_device(device), m_thread([this] { run(); }) {}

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
  {
    const std::lock_guard lock(m_mutex);
    m_stopping = true;
    m_changed.notify_all();
  }
  if (m_thread.joinable()) m_thread.join();
  // No later poll would throw it.
  if (m_error) LateErrors::report("waiting for the device", std::exchange(m_error, nullptr));
}

void MarkThread::run() {
  std::unique_lock lock(m_mutex);
  while (true) {
    m_changed.wait(lock, [&] { return m_stopping || (m_requested > m_completed && !m_error); });
    if (m_stopping) return;
    std::uint64_t reached = m_requested;
    std::exception_ptr error;
    lock.unlock();
    try {
      if (const CaptureGate::Section section(m_gate, /*serves_others=*/true); section) {
        m_driver.set_device(m_device);
        m_driver.synchronize_device();
      } else {
        reached = 0;
        CaptureGate::pause();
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

// SPDX-License-Identifier: Apache-2.0
#include "device/driver.hpp"

#include <atomic>
#include <chrono>
#include <string>
#include <tether/backend.hpp>
#include <tether/error.hpp>
#include <thread>

#include "base/tuning.hpp"

namespace tether::detail {
namespace {

std::atomic<bool> g_per_thread_default{false};

}  // namespace

void Driver::pause(void* /*event*/, std::chrono::nanoseconds waited) {
  if (waited > tuning::spinning_time) return std::this_thread::sleep_for(tuning::poll_interval);
  const auto end = std::chrono::steady_clock::now() + tuning::poll_interval;
  while (std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

void Driver::refuse_pools() const {
  fail("tether::" + std::string(m_traits.name),
       "this back end has no driver memory pools. Use plain memory, as from Pool::create");
}

bool note_per_thread_default_stream() noexcept { return g_per_thread_default = true; }

StreamClass class_of_null_stream() noexcept {
  return g_per_thread_default ? StreamClass::per_thread : StreamClass::null;
}

void require_priority(int priority, int most_urgent, int least_urgent) {
  if (priority >= most_urgent && priority <= least_urgent) return;
  fail("tether::Stream::create", "there is no priority " + std::to_string(priority) +
                                     ". Pass one from " + std::to_string(most_urgent) +
                                     " (most urgent) to " + std::to_string(least_urgent));
}

std::uintptr_t Driver::enter_device(int device) {
  const int current = m_traits.device_count == 1 ? device : current_device();
  if (current == device) return 0;
  set_device(device);
  return current + 1;
}

DeviceScope::DeviceScope(Driver& driver, int device)
    : m_driver(driver), m_previous(driver.enter_device(device)) {}

DeviceScope::~DeviceScope() {
  if (m_previous != 0)
    retry("restoring the current device", [&] { m_driver.leave_device(m_previous); });
}

}  // namespace tether::detail

#include <chrono>
#include <string>
#include <tether/detail/driver.hpp>
#include <tether/error.hpp>
#include <thread>

#include "base/late_errors.hpp"

namespace tether::detail {

void Driver::pause() { std::this_thread::sleep_for(std::chrono::microseconds(20)); }

void require_priority(int priority, int most_urgent, int least_urgent) {
  if (priority >= most_urgent && priority <= least_urgent) return;
  fail("tether::Stream::create", "there is no priority " + std::to_string(priority) +
                                     ". Pass one from " + std::to_string(most_urgent) +
                                     " (most urgent) to " + std::to_string(least_urgent));
}

DeviceScope::DeviceScope(Driver& driver, int device) : m_driver(driver) {
  if (driver.traits().device_count == 1) return;
  const int current = driver.current_device();
  if (current == device) return;
  driver.set_device(device);
  m_previous = current;
}

DeviceScope::~DeviceScope() {
  if (m_previous == default_device) return;
  retry("restoring the current device", [&] { m_driver.set_device(m_previous); });
}

}  // namespace tether::detail

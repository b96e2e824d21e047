// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <tether/error.hpp>
#include <vector>

namespace tether::detail {
class Registry;
struct Settings;
}  // namespace tether::detail

namespace tether::test {

/// Gives the public API a fresh registry, so that each test may finalize, and collects the
/// errors that go to the handler.
class Sandbox {
 public:
  /// With the settings of the environment.
  Sandbox();
  explicit Sandbox(const detail::Settings& settings);
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  /// As Kokkos::finalize would.
  void finalize();
  std::vector<std::string> take_errors();
  /// Drivers release a graph's objects when they like, so by default the registry stays.
  void delete_registry_at_end() { m_delete = true; }

 private:
  explicit Sandbox(detail::Registry* registry);

  detail::Registry* m_registry;
  bool m_delete = false;
  ErrorHandler m_previous;
  std::mutex m_mutex;
  std::vector<std::string> m_errors;
};

/// The message of the tether::Error that `call` throws, or "no error".
std::string error_of(const std::function<void()>& call);

/// Collects until `done`, for at most a few seconds. It never waits for the device itself.
bool collect_until(const std::function<bool()>& done);

/// Runs `body(index)` on `count` threads at once.
void on_threads(int count, const std::function<void(int)>& body);

}  // namespace tether::test

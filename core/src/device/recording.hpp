// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <tether/detail/interfaces.hpp>
#include <tether/error.hpp>
#include <vector>

namespace tether::detail {

/// The scratch buffers that a Kokkos GPU space lends to its kernels.
enum class Scratch : std::uint8_t { reduction, flags, result, team };

/// The call of Instance::capture that this thread is in, as the lower layers and back ends see it.
class Recording {
 public:
  /// Null outside a capture, and while the capture is suspended.
  static Recording* current() noexcept { return t_current; }

  /// No two recordings, and no capture of the driver's, have the same number.
  std::uint64_t id() const noexcept { return m_id; }
  /// Makes the graph a holder of `object`.
  void hold(Object& object) { m_held.emplace_back(object); }
  /// Makes the capture fail with `cause`: at once if it `may_throw`, and otherwise at its end.
  void refuse(const std::string& cause, bool may_throw = true) {
    if (m_refusal.empty()) m_refusal = cause;
    if (may_throw) fail(call, cause);
  }
  void refuse_fence(const std::string& label, bool may_throw) {
    refuse("the function waits in " + quote(label) +
               ", but captured work does not run. Move fences after the launch, reduce into a View "
               "and not into a scalar, and take temporaries from Tether's memory spaces, with the "
               "captured space in view_alloc",
           may_throw);
  }

  /// Whether work on that stream is being captured.
  virtual bool includes(const Placement& where) const = 0;
  /// Memory that the graph owns, in place of a buffer that Kokkos might later free to enlarge it.
  virtual void* scratch(const Placement& where, Scratch which, std::size_t bytes) = 0;
  /// Ends the capture for a moment, so that a call which cannot be captured can run.
  virtual void suspend() = 0;
  virtual void resume() = 0;

 protected:
  static constexpr const char* call = "tether::Instance::capture";
  static inline thread_local Recording* t_current = nullptr;

  explicit Recording(std::uint64_t id) noexcept : m_id(id) {}
  ~Recording() = default;

  std::uint64_t m_id;
  std::vector<Ref<Object>> m_held;
  std::string m_refusal;
};

}  // namespace tether::detail

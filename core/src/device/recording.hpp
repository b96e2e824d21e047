// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <tether/detail/interfaces.hpp>
#include <tether/error.hpp>
#include <utility>
#include <vector>

namespace tether::detail {

/// The buffers that a Kokkos GPU space lends to its kernels. A stream's kernels share all but the
/// last kind, which the host fills with one kernel's functor.
enum class Scratch : std::uint8_t { reduction, flags, result, team, functor };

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
  void refuse_other_space() {
    refuse(
        "the function launches work on a space outside the capture, which would run only once. "
        "Pass the captured space to every policy, deep_copy and view_alloc",
        /*may_throw=*/false);
  }

  /// Refuses a copy from or to a local variable of the captured function, which every launch would
  /// repeat after that variable has ended. Kokkos copies very large functors from its own.
  void check_copy(const void* to, const void* from) {
    const auto is_local = [&](const void* address) {
      return std::less_equal()(m_locals.first, address) && std::less()(address, m_locals.second);
    };
    if (is_local(to) || is_local(from)) {
      refuse(
          "the function copies from or to a local variable, or has a functor so large that Kokkos "
          "stages it through host memory. Keep that data in a View",
          /*may_throw=*/false);
    }
  }
  /// Runs a call that must not be captured. If this thread is in a capture, it pauses meanwhile.
  template <class Call>
  static void outside(const Call& run) {
    Recording* const recording = current();
    if (recording == nullptr) return run();
    recording->suspend();
    try {
      run();
    } catch (...) {
      recording->resume();
      throw;
    }
    recording->resume();
  }

  /// Whether work on that stream is being captured.
  virtual bool is_capturing(const Placement& where) const = 0;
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
  std::pair<const void*, const void*> m_locals;  // the part of the stack that the function uses
};

}  // namespace tether::detail

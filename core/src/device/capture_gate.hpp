// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <cstdint>

namespace tether::detail {

/// Keeps apart CaptureGuards and the sections that would spoil a capture: marks, frees, device
/// waits and users' destructors. Any number of one sort may overlap.
class CaptureGate {
 public:
  /// Enters if the gate is open, and never waits.
  class Section {
   public:
    /// `serves_others` also enters a closing gate while other sections, which may wait for it,
    /// last.
    explicit Section(CaptureGate& gate, bool serves_others = false) noexcept;
    ~Section();
    Section(const Section&) = delete;
    Section& operator=(const Section&) = delete;

    explicit operator bool() const noexcept { return m_gate != nullptr; }

   private:
    CaptureGate* m_gate = nullptr;
  };

  /// Waits until other threads have left their sections.
  void close() noexcept;
  void reopen() noexcept { m_state.fetch_sub(one_guard); }
  bool closed() const noexcept { return m_state.load() >= one_guard; }

  static bool in_section() noexcept;

 private:
  static constexpr std::uint64_t one_guard = std::uint64_t{1} << 32U;

  std::atomic<std::uint64_t> m_state{0};  // guards above, sections below
  std::atomic<int> m_closing{0};
};

}  // namespace tether::detail

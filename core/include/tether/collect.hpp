// SPDX-License-Identifier: Apache-2.0
#pragma once

namespace tether {

namespace detail {
class CaptureGate;
}

/// Retires the dropped objects whose work has finished, without waiting. Thread-safe.
/// Throws Error for a device's fault. Does nothing while a CaptureGuard lives.
void collect();

/// Waits for all work, then gives back every stream, event, cache and byte that no handle
/// holds. Thread-safe. Throws Error while a CaptureGuard lives.
void release_unused();

/// While one lives, Tether does nothing that would invalidate a graph capture on any thread.
/// Make it before the capture begins: it waits for collection that is under way, and never throws.
class CaptureGuard {
 public:
  [[nodiscard]] CaptureGuard();
  ~CaptureGuard();
  CaptureGuard(const CaptureGuard&) = delete;
  CaptureGuard& operator=(const CaptureGuard&) = delete;

 private:
  detail::CaptureGate& m_gate;
};

}  // namespace tether

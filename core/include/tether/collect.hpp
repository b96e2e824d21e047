// SPDX-License-Identifier: Apache-2.0
#pragma once

namespace tether {

namespace detail {
class CaptureGate;
}

/// Destroys or recycles every object that has no handle left and whose work has finished. Does not
/// wait, and keeps memory and streams cached for reuse. Does nothing while a CaptureGuard exists.
/// Thread-safe. Throws Error if a device reports a fault.
void collect();

/// Waits for all work, then releases every stream, event, cached resource and byte of memory that
/// no handle or View holds. Thread-safe. Throws Error while a CaptureGuard exists.
void release_unused();

/// While a CaptureGuard exists, Tether does nothing that would invalidate a graph capture on any
/// thread. Construct it before the capture begins. The constructor waits for other threads to
/// finish any collection (see collect) that they have begun, and never throws.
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

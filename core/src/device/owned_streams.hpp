#pragma once

#include <mutex>
#include <unordered_set>
#include <vector>

#include "base/peak_counter.hpp"
#include "device/driver.hpp"

namespace tether::detail {

/// The native streams that Tether must destroy, and a few idle ones kept for reuse.
class OwnedStreams {
 public:
  OwnedStreams(Driver& driver, PeakCounter& live) noexcept : m_driver(driver), m_live(live) {}

  void* create(const StreamOptions& options);
  /// Returns false if Tether owns the stream already.
  bool adopt(void* stream);
  /// Makes the driver forget the work of a stream, which has finished.
  void forget_work(void* stream, int device) noexcept;
  /// Takes back a stream whose work has finished.
  void give(void* stream, const StreamOptions& options, bool reusable) noexcept;
  void trim() noexcept;

 private:
  struct Spare {
    void* stream = nullptr;
    StreamOptions options;
  };

  void destroy(void* stream, int device) noexcept;

  Driver& m_driver;
  PeakCounter& m_live;
  std::mutex m_mutex;
  std::unordered_set<void*> m_owned;
  std::vector<Spare> m_spares;
};

}  // namespace tether::detail

#pragma once

#include <mutex>
#include <tether/detail/driver.hpp>
#include <tether/detail/gauge.hpp>
#include <unordered_set>
#include <vector>

namespace tether::detail {

/// The native streams that Tether must destroy, and a few idle ones kept for reuse.
class OwnedStreams {
 public:
  OwnedStreams(Driver& driver, Gauge& live) noexcept : m_driver(driver), m_live(live) {}

  void* create(const StreamOptions& options);
  /// Returns false if Tether owns the stream already.
  bool adopt(void* stream);
  /// Makes the driver forget the work of a stream, which has finished.
  void settle(void* stream, int device) noexcept;
  /// Takes back a stream whose work has finished.
  void give(void* stream, const StreamOptions& options, bool reusable) noexcept;
  void trim() noexcept;

 private:
  static constexpr std::size_t max_spares = 64;

  struct Spare {
    void* stream = nullptr;
    StreamOptions options;
  };

  void destroy(void* stream, int device) noexcept;

  Driver& m_driver;
  Gauge& m_live;
  std::mutex m_mutex;
  std::unordered_set<void*> m_owned;
  std::vector<Spare> m_spares;
};

}  // namespace tether::detail

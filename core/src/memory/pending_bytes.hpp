#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <memory>
#include <numeric>
#include <utility>

#include "base/tuning.hpp"
#include "device/context.hpp"

namespace tether::detail {

/// No address space holds more.
inline constexpr std::size_t largest_request = std::size_t{1} << 47U;

/// The memory that awaits its work, by size: a request waits only for blocks that could serve it.
class PendingBytes {
 public:
  void add(std::size_t size) noexcept { m_bytes[class_of(size)] += size; }
  void subtract(std::size_t size) noexcept { m_bytes[class_of(size)] -= size; }

  std::size_t total() const noexcept {
    return std::accumulate(m_bytes.begin(), m_bytes.end(), std::size_t{0});
  }
  /// Of all small blocks, or of the large ones in the same and the neighbouring powers of two.
  std::size_t near(std::size_t size) const noexcept {
    const std::size_t own = class_of(size);
    return own == 0 ? m_bytes[0].load() : m_bytes[own - 1] + m_bytes[own] + m_bytes[own + 1];
  }

 private:
  static std::size_t class_of(std::size_t size) noexcept {
    return size <= tuning::largest_small_block ? 0 : std::bit_width(size);
  }

  std::array<std::atomic<std::size_t>, std::bit_width(largest_request) + 2> m_bytes{};
};

/// Where queued kernels hold their Views, a dropped temporary is not pending until its kernel
/// has run. This stands in for it at the cap, from its allocation until the next mark.
class ViewInFlight final : public Object {
 public:
  ViewInFlight(DeviceContext& devices, std::shared_ptr<PendingBytes> pending,
               std::size_t size) noexcept
      : Object(devices, Kind::kept, default_device, {}),
        m_pending(std::move(pending)),
        m_size(size) {
    m_pending->add(size);
  }
  ~ViewInFlight() override { m_pending->subtract(m_size); }

  Dependency dependency() noexcept override { return {.any = true}; }
  bool plain() const noexcept override { return true; }
  void dispose() noexcept override { delete this; }

 private:
  std::shared_ptr<PendingBytes> m_pending;
  std::size_t m_size;
};

}  // namespace tether::detail

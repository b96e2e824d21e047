#include "device/owned_streams.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/tuning.hpp"

namespace tether::detail {

void* OwnedStreams::create(const StreamOptions& options) {
  {
    const std::lock_guard lock(m_mutex);
    const auto spare = std::ranges::find(m_spares.rbegin(), m_spares.rend(), options,  //
                                         &Spare::options);
    if (spare != m_spares.rend()) {
      void* stream = spare->stream;
      m_spares.erase(std::next(spare).base());
      return stream;
    }
  }
  const DeviceScope scope(m_driver, options.device);
  void* stream = m_driver.create_stream(options);
  adopt(stream);
  return stream;
}

bool OwnedStreams::adopt(void* stream) {
  const std::lock_guard lock(m_mutex);
  if (!m_owned.insert(stream).second) return false;
  m_live.add(1);
  return true;
}

void OwnedStreams::forget_work(void* stream, int device) noexcept {
  retry("leaving a stream", [&] {
    const DeviceScope scope(m_driver, device);
    m_driver.forget_stream(stream);
  });
}

void OwnedStreams::give(void* stream, const StreamOptions& options, bool reusable) noexcept {
  forget_work(stream, options.device);
  if (const std::lock_guard lock(m_mutex);
      reusable && m_spares.size() < tuning::spare_native_streams) {
    m_spares.push_back({stream, options});
    return;
  }
  destroy(stream, options.device);
}

void OwnedStreams::trim() noexcept {
  std::unique_lock lock(m_mutex);
  const std::vector<Spare> spares = std::exchange(m_spares, {});
  lock.unlock();
  for (const Spare& spare : spares) destroy(spare.stream, spare.options.device);
}

void OwnedStreams::destroy(void* stream, int device) noexcept {
  {
    // First, because the driver may hand the address to another thread at once.
    const std::lock_guard lock(m_mutex);
    m_owned.erase(stream);
  }
  destroy_on(m_driver, device, "destroying a stream", [&] { m_driver.destroy_stream(stream); });
  m_live.subtract(1);
}

}  // namespace tether::detail

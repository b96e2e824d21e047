#include <mutex>
#include <tether/detail/block.hpp>
#include <tether/detail/pool_state.hpp>
#include <utility>

#include "runtime/runtime.hpp"

namespace tether::detail {

Block::Block(PoolState& pool, std::byte* data, std::size_t size) noexcept
    : Object(pool.runtime(), Kind::block, pool.device(), {}),
      m_pool(pool),
      m_data(data),
      m_size(size),
      m_slab_size(size) {
  disown();
}

Block::~Block() = default;

Ref<Block> Block::open(std::size_t asked, StreamState* stream, const Where& where) noexcept {
  m_asked = asked;
  m_shared.store(false, std::memory_order_relaxed);
  m_has_attached.store(false, std::memory_order_relaxed);
  m_reported = false;
  if (stream != nullptr) {
    m_stream = Ref(*stream);
    m_generation = stream->cache().generation();
    m_reported = kokkos::report_allocation(m_pool.space_name(), workspace_label, m_data, asked);
  }
  revive(where);
  return Ref<Block>::adopt(this);
}

void Block::attach(std::unique_ptr<Payload> object) {
  m_has_attached.store(true, std::memory_order_relaxed);
  const std::lock_guard lock(m_pool.arena().mutex());
  m_attached.push_back(std::move(object));
}

void Block::dropped() noexcept {
  if (m_reported)
    kokkos::report_deallocation(m_pool.space_name(), workspace_label, m_data, m_asked);
  if (m_stream && m_stream->cache().generation() != m_generation) share();
  if (!m_stream || m_shared.load(std::memory_order_relaxed) ||
      m_has_attached.load(std::memory_order_relaxed) || !m_pool.caches_on_streams()) {
    return make_pending();
  }
  // The cache belongs to the stream, so a cached block must not hold that.
  const Ref<StreamState> stream = std::move(m_stream);
  m_epoch = runtime().collector.next_epoch();
  stream->cache().put(this);
}

void Block::make_pending() noexcept {
  m_pool.count_pending(m_size);
  Object::dropped();
}

Wait Block::wait() const noexcept {
  const bool one_stream = m_stream && !m_shared.load(std::memory_order_relaxed);
  return one_stream ? m_stream->wait_for_own_work() : Wait{.needed = true};
}

bool Block::plain() const noexcept {
  return m_pool.caches() && !m_has_attached.load(std::memory_order_relaxed);
}

void Block::dispose() noexcept {
  // Their destructors may call Tether, so they run once the block is back in its pool.
  std::vector<std::unique_ptr<Payload>> attached;
  if (m_has_attached.load(std::memory_order_relaxed)) {
    const std::lock_guard lock(m_pool.arena().mutex());
    attached.swap(m_attached);
  }
  m_view.reset();
  m_stream = {};
  m_pool.give(this, true);
}

}  // namespace tether::detail

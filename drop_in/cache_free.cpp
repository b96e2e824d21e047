// SPDX-License-Identifier: Apache-2.0
// Keeps a freed block, and learns when the work that may use it has finished.

#include "cache.hpp"

namespace tether::drop_in {
namespace {

/// Of the frees that do not wait, one in so many records a mark, or waits if the vendor has none.
constexpr std::size_t frees_per_mark = 64;

}  // namespace

Status Cache::free(const Call& call, Word address, unsigned kinds) {
  if (!enabled || address == 0) return call();
  const Access access = kinds != 0 ? try_access() : Access{};
  Lock lock(m_mutex);
  const auto found = m_blocks.find(address);
  if (found != m_blocks.end()) {
    Block& block = found->second;
    if (block.is_cached() && exists(block)) {
      // A second free must fail as the vendor's does, so the vendor gets an invalid address.
      constexpr Word invalid_address = 1;
      lock.unlock();
      return call.with_first_argument(invalid_address)();
    }
    const bool may_keep =
        access && !block.is_cached() && block.reusable && (block.kind & kinds) != 0;
    if (may_keep && keep(block, lock)) return success;
    forget(block);
  }
  lock.unlock();
  note_memory_changed();
  return call();
}

/// Returns false if the vendor must free the block, and so report whatever error there is.
bool Cache::keep(Block& block, Lock& lock) {
  FreeList& list = *block.list;
  list.clock += block.most_bytes();
  ++list.free_count;
  const std::uint64_t now = list.clock;
  const bool mark_is_due = list.free_count % frees_per_mark == 0;
  const bool is_far_ahead = now - list.finished_at > list.limit / 2;
  const bool waits = settings().frees_wait || is_far_ahead || (mark_is_due && !m_has_marks);

  lock.unlock();
  bool safe = only_its_context_can_use(block) && exists(block);
  if (safe && waits) safe = vendor.in_context(list.context, vendor.synchronize) == success;
  lock.lock();
  if (!safe) return false;

  if (waits) list.finished_at = std::max(list.finished_at, now);
  update_limit(list, lock);
  const std::size_t room = list.limit - (list.limit / share_for_padding);
  const bool fits = block.most_bytes() <= room;
  if (fits) {
    list.padding -= block.padding();
    block.freed_at = now;
    list.add(block);
  }
  if (mark_is_due) check_progress(list);
  shrink(list, room, lock);
  statistics.peak_cached = std::max(statistics.peak_cached, list.cached_bytes);
  return fits;
}

/// Whether waiting for the block's context is enough. Every context can use pinned and managed
/// memory, and a green context allocates in its primary one.
bool Cache::only_its_context_can_use(const Block& block) {
  if (!vendor.has_several_contexts) return true;
  if (block.list->on_host) return false;
  return vendor.attribute(Attribute::context, block.address) == block.list->context;
}

/// Learns, without waiting, how far the device has come since the frees that did not wait.
void Cache::check_progress(FreeList& list) {
  if (!m_has_marks || settings().frees_wait || m_pauses != 0) return;
  const auto mark_is_pending = [&] { return list.marked_at > list.finished_at; };
  const auto query_mark = [&] {
    if (mark_is_pending() && vendor.query_event(list.mark) == success)
      list.finished_at = list.marked_at;
  };
  query_mark();
  if (mark_is_pending() || !list.has_unfinished_work()) return;
  if (list.mark == 0) {
    constexpr unsigned without_timing = 2;
    const auto create_mark = [&] { return vendor.create_event(&list.mark, without_timing); };
    vendor.in_context(list.context, create_mark);
  }
  if (vendor.record_mark(list.context, list.mark) == success) list.marked_at = list.clock;
  query_mark();  // on an idle device, the new mark is done at once
}

}  // namespace tether::drop_in

// SPDX-License-Identifier: Apache-2.0
// Keeps a freed block, and learns when the work that may use it has finished.

#include "cache.hpp"

namespace tether::drop_in {
namespace {

/// Of the frees that do not wait, one in so many records a mark, or waits if the vendor has none.
constexpr std::size_t frees_per_mark = 64;

}  // namespace

Status Cache::free(const Call& call, unsigned kinds) {
  if (!enabled || call.arguments[0] == 0) return call();
  const Access access = kinds != 0 ? try_access() : Access{};
  Lock lock(m_mutex);
  if (const auto found = m_blocks.find(call.arguments[0]); found != m_blocks.end()) {
    Block& block = found->second;
    // A second free must fail as the vendor's does, so the vendor gets an address that is invalid.
    constexpr Word invalid = 1;
    const bool cached = block.freed_at != 0;
    if (cached && exists(block)) return lock.unlock(), call.function(invalid, call.arguments[1]);
    if (!cached && access && block.reusable && (block.kind & kinds) != 0 && keep(block, lock))
      return success;
    forget(block);
  }
  lock.unlock();
  m_changes += frees_between_checks;
  return call();
}

/// Returns false if the vendor must free the block, and so report whatever error there is.
bool Cache::keep(Block& block, Lock& lock) {
  FreeList& list = *block.list;
  const std::uint64_t now = list.clock += block.most_bytes();
  const bool mark_is_due = ++list.free_count % frees_per_mark == 0;
  const bool waits = settings().frees_wait || now - list.finished_at > list.limit / 2 ||
                     (mark_is_due && !m_has_marks);
  lock.unlock();
  // Waiting for one context must be enough. But every context can use pinned and managed memory,
  // and a green context allocates in its primary one.
  const bool one_context =
      !vendor.has_several_contexts ||
      (!list.on_host && vendor.attribute(Attribute::context, block.address) == list.context);
  const bool safe = one_context && exists(block) &&
                    (!waits || vendor.in_context(list.context, vendor.synchronize) == success);
  lock.lock();
  if (!safe) return false;
  if (waits) list.finished_at = std::max(list.finished_at, now);
  update_limit(list, lock);
  const std::size_t room = list.limit - (list.limit / share_for_padding);
  const bool fits = block.most_bytes() <= room;
  if (fits) {
    list.padding -= block.size - block.asked;
    block.freed_at = now;
    list.add(block);
  }
  if (mark_is_due) check_progress(list);
  shrink(list, room, lock);
  statistics.peak_cached = std::max(statistics.peak_cached, list.cached_bytes);
  return fits;
}

/// Learns, without waiting, how far the device has come since the frees that did not wait.
void Cache::check_progress(FreeList& list) {
  if (!m_has_marks || settings().frees_wait) return;
  const auto mark_is_done = [&] {
    if (list.marked_at > list.finished_at && vendor.query_event(list.mark) == success)
      list.finished_at = list.marked_at;
    return list.marked_at <= list.finished_at;
  };
  if (!mark_is_done() || !list.has_unfinished_work()) return;
  constexpr unsigned without_timing = 2;
  if (list.mark == 0)
    vendor.in_context(list.context,
                      [&] { return vendor.create_event(&list.mark, without_timing); });
  if (vendor.record_mark(list.context, list.mark) == success) list.marked_at = list.clock;
  mark_is_done();  // it is, if the device was idle
}

}  // namespace tether::drop_in

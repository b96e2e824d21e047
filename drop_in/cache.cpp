// SPDX-License-Identifier: Apache-2.0
#include "cache.hpp"

#include <chrono>
#include <utility>

namespace tether::drop_in {
namespace {

/// Pinned and managed blocks take the host's memory, which is not ours to measure.
constexpr std::size_t most_cached_on_host = std::size_t{256} << 20U;
/// The cache leaves others all but this part of the card's unused memory.
constexpr std::size_t share_of_unused = 8;
/// Padding cannot be released when memory runs out, so it gets only this part of the limit.
constexpr std::size_t share_for_padding = 8;
/// Other processes allocate unseen, so the card's free memory is read again after so many frees.
constexpr std::uint64_t frees_between_checks = 1024;
/// Of the frees that do not wait, one in so many records a mark, or waits if the vendor has none.
constexpr std::size_t frees_per_mark = 64;

/// Sizes an eighth of a doubling apart, so that requests which differ a little share blocks.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 512);
  return (bytes + step - 1) / step * step;
}

/// The stream in the first argument, with the thread if the handle means another on each thread.
std::pair<Word, pthread_t> stream_of(const Call& call, Word null_stream) {
  const Word stream = call.arguments[0] != 0 ? call.arguments[0] : null_stream;
  return {stream, stream == per_thread ? pthread_self() : pthread_t{}};
}

struct Pause {
  explicit Pause(std::atomic<int>& pauses) : count(pauses) { ++count; }
  ~Pause() { --count; }
  std::atomic<int>& count;
};

}  // namespace

Cache::Access Cache::try_access() {
  if (!enabled || m_pauses != 0) return {};
  Access access(m_gate, std::try_to_lock);
  // Without a context, or after a fault on the device, every call fails, also this cheap query.
  int capturing = 0;
  if (!access || m_pauses != 0 || vendor.is_capturing(0, &capturing) != success) return {};
  return access;
}

FreeList* Cache::current_list(bool on_host) {
  Word context = 0;
  int device = 0;
  if (vendor.get_context(&context) != success || vendor.get_device(&device) != success) return {};
  const Lock lock(m_mutex);
  const std::tuple key{context, device, on_host};
  if (const auto found = m_lists.find(key); found != m_lists.end()) return &found->second;
  vendor.note_context(context);
  std::size_t unused = 0;
  std::size_t total = 0;
  if (vendor.memory_info(&unused, &total) != success) return nullptr;
  FreeList& list = m_lists[key] = {context, device, on_host};
  list.ceiling =
      std::min(settings().max_cached.bytes(total), on_host ? most_cached_on_host : total);
  list.limit = on_host ? list.ceiling : std::min(list.ceiling, unused / share_of_unused);
  return &list;
}

/// False if the block was freed, or its context destroyed, by a call that did not pass through us.
bool Cache::exists(const Block& block) {
  return block.buffer_id != 0 &&
         vendor.attribute(Attribute::buffer_id, block.address) == block.buffer_id;
}

Status Cache::allocate(const Call& call, Kind kind, bool has_flags) {
  Block wanted{{Word(&call.function), has_flags ? call.number(2) : 0}, kind, call.arguments[1]};
  if (wanted.asked == 0 || call.arguments[0] == 0) return call();
  ++statistics.allocations;
  if (const Access access = try_access()) {
    wanted.list = current_list(kind != device);
    if (wanted.list != nullptr && wanted.asked <= wanted.list->ceiling) {
      while (reuse(*wanted.list, wanted)) {
        if (exists(wanted)) return *call.pointer<Word>(0) = wanted.address, success;
      }
      if (const Status status = allocate_new(call, wanted); status != out_of_memory) return status;
      vendor.clear_error();
    }
  }
  m_changes += frees_between_checks;
  return with_room(call);
}

/// Makes `wanted` a copy of a cached block, or else sets the size to allocate.
bool Cache::reuse(FreeList& list, Block& wanted) {
  const Lock lock(m_mutex);
  // A managed block gets no padding, because attaching it to a stream takes its exact length.
  const std::size_t padding = wanted.kind == managed ? 0 : list.limit / share_for_padding;
  const std::size_t rounded = size_class(wanted.asked);
  const std::size_t largest =
      std::min(rounded / 2 * 3, wanted.asked + padding - std::min(padding, list.padding));
  wanted.size = rounded <= largest ? rounded : wanted.asked;
  Block* block = list.find(wanted, largest);
  if (block == nullptr) check_progress(list), block = list.find(wanted, largest);
  if (block == nullptr) return false;
  list.remove(*block);
  block->freed_at = 0;
  block->asked = wanted.asked;
  list.padding += block->size - block->asked;
  ++statistics.of_size(block->size).hits;
  wanted = *block;
  return true;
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

Status Cache::allocate_new(Call call, Block wanted) {
  call.arguments[1] = wanted.size;
  const auto start = std::chrono::steady_clock::now();
  if (const Status status = call(); status != success) return status;
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  m_changes += frees_between_checks;
  wanted.address = *call.pointer<Word>(0);
  wanted.buffer_id = vendor.attribute(Attribute::buffer_id, wanted.address);
  const Lock lock(m_mutex);
  // If the vendor has reused an address, the earlier block was freed without us.
  if (m_blocks.contains(wanted.address)) forget(m_blocks[wanted.address]);
  m_blocks[wanted.address] = wanted;
  wanted.list->padding += wanted.size - wanted.asked;
  // A context's first allocation also sets up the vendor's allocator.
  if (std::exchange(wanted.list->is_new, false)) return success;
  ++statistics.of_size(wanted.size).misses;
  statistics.of_size(wanted.size).seconds_in_misses += took.count();
  return success;
}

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

/// Lowers the limit while the card is nearly full, or other contexts have blocks cached on it.
void Cache::update_limit(FreeList& list, Lock& lock) {
  if (list.on_host || ++m_changes < list.next_limit_check) return;
  list.next_limit_check = m_changes + frees_between_checks;
  std::size_t unused = 0;
  std::size_t total = 0;
  lock.unlock();
  vendor.in_context(list.context, [&] { return vendor.memory_info(&unused, &total); });
  lock.lock();
  list.limit = std::min(list.ceiling, (unused + list.cached_bytes) / share_of_unused);
  for (const auto& [key, other] : m_lists) {
    if (&other != &list && !other.on_host && other.device == list.device)
      list.limit -= std::min(list.limit, other.cached_bytes + other.padding);
  }
}

/// Frees the oldest blocks until at most `bytes` are cached. The vendor waits for their work.
void Cache::shrink(FreeList& list, std::size_t bytes, Lock& lock) {
  while (list.cached_bytes > bytes) {
    const Block block = list.oldest();
    forget(list.oldest());
    lock.unlock();
    Function& free = block.kind == pinned ? vendor.free_pinned : vendor.free;
    if (exists(block)) vendor.in_context(list.context, [&] { return free(block.address); });
    lock.lock();
  }
}

void Cache::forget(Block& block) {
  if (block.freed_at != 0)
    block.list->remove(block);
  else
    block.list->padding -= block.size - block.asked;
  m_blocks.erase(m_blocks.find(block.address));
}

std::size_t Cache::exclude(Word address) {
  if (!enabled) return 0;
  const Word start = vendor.attribute(Attribute::range_start, address);
  const Lock lock(m_mutex);
  const auto found = m_blocks.find(start);
  if (found == m_blocks.end() || found->second.freed_at != 0 || !exists(found->second)) return 0;
  found->second.reusable = false;
  return found->second.asked;
}

Status Cache::memory_info(const Call& call) {
  const Status status = call();
  int device = 0;
  if (status != success || !enabled || call.arguments[0] == 0) return status;
  vendor.get_device(&device);
  const Lock lock(m_mutex);
  for (const auto& [key, list] : m_lists) {
    if (!list.on_host && list.device == device) *call.pointer<Word>(0) += list.returnable_bytes;
  }
  return success;
}

void Cache::release() {
  if (!enabled) return;
  const Pause pause(m_pauses);
  const std::lock_guard alone(m_gate);
  Lock lock(m_mutex);
  int mode = 2;  // relaxed: in any other mode, a free is refused during a graph capture
  vendor.exchange_capture_mode(&mode);
  for (auto& [key, list] : m_lists) shrink(list, 0, lock);
  vendor.exchange_capture_mode(&mode);
}

Status Cache::with_room(const Call& call) {
  thread_local bool making_room = false;
  Status status = call();
  if (status != out_of_memory || !enabled || std::exchange(making_room, true)) return status;
  const Pause pause(m_pauses);  // or other threads would fill the cache again
  release();
  vendor.clear_error();
  if (status = call(); status == out_of_memory) {
    // Tether's pools wait for the device, so no capture may be under way or begin.
    const Access no_new_capture(m_gate);
    Lock lock(m_mutex);
    const bool capturing = !m_captures.empty();
    lock.unlock();
    if (!capturing && release_pools()) status = (vendor.clear_error(), call());
  }
  making_room = false;
  return status;
}

Status Cache::destroy_context(const Call& call) {
  if (!enabled) return call();
  const Pause pause(m_pauses);
  m_gate.lock(), m_gate.unlock();  // waits for the threads that are inside
  Lock lock(m_mutex);
  // We cannot tell which context will go, and must not touch its event afterwards.
  for (auto& [key, list] : m_lists) {
    if (list.mark != 0) vendor.destroy_event(std::exchange(list.mark, 0));
    list.marked_at = 0;
  }
  lock.unlock();
  const Status status = call();
  lock.lock();
  for (auto& [key, list] : m_lists) {
    while (list.cached_bytes != 0 && !exists(list.oldest())) forget(list.oldest());
  }
  return status;
}

Status Cache::begin_capture(const Call& call, Word null_stream) {
  if (!enabled) return call();
  const auto stream = stream_of(call, null_stream);
  ++m_pauses;
  {
    const std::lock_guard alone(m_gate);
    const Lock lock(m_mutex);
    m_captures.insert(stream);
  }
  const Status status = call();
  const Lock lock(m_mutex);
  if (status != success && m_captures.extract(stream)) --m_pauses;
  return status;
}

Status Cache::end_capture(const Call& call, Word null_stream) {
  const auto stream = stream_of(call, null_stream);
  if (!enabled) return call();
  // Asked first, because another thread may get the handle of a stream that the call destroys.
  Lock lock(m_mutex);
  const bool was_capturing = m_captures.contains(stream);
  lock.unlock();
  const Status status = call();
  if (!was_capturing) return status;
  int capturing = 0;  // most failures end the capture too
  if (status != success) vendor.is_capturing(stream.first, &capturing);
  lock.lock();
  if (capturing == 0 && m_captures.extract(stream)) --m_pauses;
  return status;
}

}  // namespace tether::drop_in

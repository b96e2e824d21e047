// SPDX-License-Identifier: Apache-2.0
#include "cache.hpp"

#include <bit>
#include <chrono>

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
/// Where the vendor has no marks, one free in so many waits on behalf of the others.
constexpr std::size_t frees_per_wait = 64;

/// Sizes an eighth of a doubling apart, so that requests which differ a little share blocks.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 512);
  return (bytes + step - 1) / step * step;
}

/// The largest block that may serve `wanted`.
std::size_t largest_for(const FreeList& list, const Block& wanted) {
  if (wanted.kind == Kind::managed) return wanted.asked;  // attaching it takes its exact length
  const std::size_t allowed = list.limit / share_for_padding;
  const std::size_t left = allowed - std::min(allowed, list.padding);
  return std::min(size_class(wanted.asked) / 2 * 3, wanted.asked + left);
}

/// The handle cudaStreamPerThread, which names another stream on each thread.
std::pair<Word, pthread_t> identify(Word stream) {
  return {stream, stream == 2 ? pthread_self() : pthread_t{}};
}

}  // namespace

class Cache::Pause {
 public:
  explicit Pause(Cache& cache) : m_cache(cache) { ++cache.m_pauses; }
  ~Pause() { --m_cache.m_pauses; }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;

 private:
  Cache& m_cache;
};

Cache::Cache(Vendor& of) : vendor(of), enabled(may_serve(*this)) {}

Cache::Access Cache::try_access() {
  if (!enabled || m_pauses != 0) return {};
  Access access(m_gate, std::try_to_lock);
  return m_pauses == 0 ? std::move(access) : Access{};
}

FreeList* Cache::list_for(Kind kind) {
  Context context;
  if (!vendor.current(context)) return nullptr;
  const bool on_host = kind != Kind::device;
  const Lock lock(m_mutex);
  for (FreeList& list : m_lists) {
    if (list.context == context && list.on_host == on_host) return &list;
  }
  std::size_t unused = 0;
  std::size_t total = 0;
  if (vendor.functions.memory_info(&unused, &total) != success) return nullptr;
  FreeList& list = m_lists.emplace_back();
  list.context = context;
  list.on_host = on_host;
  list.ceiling =
      std::min(settings().max_cached.bytes(total), on_host ? most_cached_on_host : total);
  list.limit = on_host ? list.ceiling : std::min(list.ceiling, unused / share_of_unused);
  return &list;
}

Status Cache::allocate(const Call& call, Kind kind, unsigned flags) {
  Block wanted{.recipe = {reinterpret_cast<Word>(&call.function), flags},
               .kind = kind,
               .asked = call.arguments[1]};
  if (wanted.asked == 0 || call.arguments[0] == 0) return call();
  ++statistics.allocations;
  if (const Access access = try_access(); access) {
    // After a fault on the device, the vendor fails every allocation, and also this cheap query.
    int capturing = 0;
    if (vendor.functions.is_capturing(0, &capturing) == success) wanted.list = list_for(kind);
    if (wanted.list != nullptr && wanted.asked <= wanted.list->ceiling) {
      if (reuse(*wanted.list, wanted)) return *call.pointer<Word>(0) = wanted.address, success;
      if (const Status status = allocate_new(call, wanted); status != out_of_memory) return status;
      vendor.clear_last_error();
    }
  }
  m_changes += frees_between_checks;
  return with_room(call);
}

/// Sets the address of `wanted` from a cached block, or else the size to allocate.
bool Cache::reuse(FreeList& list, Block& wanted) {
  const Lock lock(m_mutex);
  const std::size_t largest = largest_for(list, wanted);
  Block* block = list.take(wanted.recipe, wanted.asked, largest);
  if (block == nullptr && list.pending_bytes != 0) {
    list.close_batch(vendor);
    while (!list.closed.empty() && vendor.mark_done(list.closed.front().mark))
      list.finish(vendor, list.take_oldest_batch());
    block = list.take(wanted.recipe, wanted.asked, largest);
  }
  if (block == nullptr) {
    wanted.size = size_class(wanted.asked) <= largest ? size_class(wanted.asked) : wanted.asked;
    return false;
  }
  count_cached(*block, false);
  block->held = true;
  block->asked = wanted.asked;
  list.padding += block->size - block->asked;
  statistics.count_hit(block->size);
  wanted.address = block->address;
  return true;
}

Status Cache::allocate_new(const Call& call, Block wanted) {
  const auto start = std::chrono::steady_clock::now();
  if (const Status status = call.with(1, wanted.size)(); status != success) return status;
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  m_changes += frees_between_checks;
  wanted.address = *call.pointer<Word>(0);
  wanted.buffer_id = vendor.attribute(Attribute::buffer_id, wanted.address);
  const Lock lock(m_mutex);
  // The vendor has reused the address, so the earlier block was freed without us.
  if (const auto stale = m_blocks.find(wanted.address); stale != m_blocks.end())
    stale->second.held ? forget(stale->second) : forget_context(*stale->second.list);
  m_blocks.emplace(wanted.address, wanted);
  wanted.list->padding += wanted.size - wanted.asked;
  // A context's first allocation also sets up the vendor's allocator.
  if (wanted.list->block_count++ != 0) statistics.count_miss(wanted.size, took.count());
  return success;
}

Status Cache::free(const Call& call, bool (*may_keep)(Kind)) {
  if (!enabled || call.arguments[0] == 0) return call();
  const Access access = try_access();
  Lock lock(m_mutex);
  if (const auto found = m_blocks.find(call.arguments[0]); found != m_blocks.end()) {
    Block& block = found->second;
    // A second free must fail as the vendor's does, so the vendor gets an address that is invalid.
    if (!block.held) return lock.unlock(), call.with(0, 1)();
    if (access && block.reusable && may_keep(block.kind) && keep(block, lock)) return success;
    forget(block);
  }
  lock.unlock();
  m_changes += frees_between_checks;
  return call();
}

/// Returns false if the vendor must free the block, and so report whatever error there is.
bool Cache::keep(Block& block, Lock& lock) {
  FreeList& list = *block.list;
  const bool waits = settings().mode == detail::DropInMode::fence;
  lock.unlock();
  const ContextScope scope(vendor, list.context);
  const bool ours = block.buffer_id != 0 &&
                    vendor.attribute(Attribute::buffer_id, block.address) == block.buffer_id &&
                    vendor.synchronize_covers(list.context, block.address, block.kind);
  const bool faulted = ours && waits && vendor.functions.synchronize() != success;
  lock.lock();
  if (faulted) shrink(list, 0, lock);  // so that later allocations report the fault too
  if (!ours || faulted) return false;
  update_limit(list, lock);
  const std::size_t room = list.limit - (list.limit / share_for_padding);
  const bool fits = block.most_bytes() <= room;
  if (fits) {
    block.held = false;
    list.padding -= block.size - block.asked;
    count_cached(block, true);
    if (waits) {
      list.add_ready(block);
    } else {
      list.open.blocks.push_back(&block);
      list.open.bytes += block.most_bytes();
      list.pending_bytes += block.most_bytes();
    }
  }
  while (wait_for_pending(list, lock)) {
  }
  shrink(list, room, lock);
  statistics.peak_cached = std::max(statistics.peak_cached, list.cached_bytes);
  return fits;
}

/// Bounds how far frees that do not wait may run ahead. Returns true if it waited for a batch.
bool Cache::wait_for_pending(FreeList& list, Lock& lock) {
  // Half of the limit stays for ready blocks, and several marks are in flight at the bound.
  const std::size_t bound = list.limit / 2;
  if (list.open.bytes > bound / 4 || list.open.blocks.size() >= frees_per_wait)
    list.close_batch(vendor);
  if (list.pending_bytes <= bound && list.open.blocks.size() < frees_per_wait) return false;
  const FreeList::Batch batch = list.take_oldest_batch();
  if (batch.blocks.empty()) return false;  // other threads are waiting for the rest
  lock.unlock();
  const Status status =
      batch.mark != 0 ? vendor.wait_for_mark(batch.mark) : vendor.functions.synchronize();
  lock.lock();
  list.finish(vendor, batch);
  if (status != success) shrink(list, 0, lock);  // nothing shows that their work has ended
  return true;
}

/// Lowers the limit while the card is nearly full, or other contexts have blocks cached on it.
void Cache::update_limit(FreeList& list, Lock& lock) {
  if (list.on_host || ++m_changes < list.limit_checked_at + frees_between_checks) return;
  list.limit_checked_at = m_changes;
  std::size_t unused = 0;
  std::size_t total = 0;
  lock.unlock();
  vendor.functions.memory_info(&unused, &total);
  lock.lock();
  list.limit = std::min(list.ceiling, (unused + list.cached_bytes) / share_of_unused);
  for (const FreeList& other : m_lists) {
    if (&other != &list && !other.on_host && other.context.device == list.context.device)
      list.limit -= std::min(list.limit, other.cached_bytes + other.padding);
  }
}

/// Frees the oldest ready blocks until at most `bytes` are cached. The context must be current.
void Cache::shrink(FreeList& list, std::size_t bytes, Lock& lock) {
  std::vector<Block> evicted;
  while (list.cached_bytes > bytes && !list.by_age.empty()) {
    Block& block = *list.remove_ready(*list.by_age.begin()->second);
    evicted.push_back(block);
    forget(block);
  }
  if (evicted.empty()) return;
  lock.unlock();
  for (const Block& block : evicted)
    (block.kind == Kind::pinned ? vendor.functions.free_pinned
                                : vendor.functions.free)(block.address);
  lock.lock();
}

void Cache::count_cached(const Block& block, bool cached) {
  const auto count = [&](std::size_t& sum, std::size_t bytes) {
    cached ? sum += bytes : sum -= bytes;
  };
  count(block.list->cached_bytes, block.most_bytes());
  count(block.list->returnable_bytes, Block::least_bytes(block.size));
}

void Cache::forget(Block& block) {
  block.held ? void(block.list->padding -= block.size - block.asked) : count_cached(block, false);
  --block.list->block_count;
  const Word address = block.address;  // the key must outlive its entry
  m_blocks.erase(address);
}

/// Forgets the cached blocks and the marks of a context that has been destroyed.
void Cache::forget_context(FreeList& list) {
  while (!list.closed.empty() || !list.open.blocks.empty()) {
    FreeList::Batch batch = list.take_oldest_batch();
    batch.mark = 0;
    list.finish(vendor, batch);
  }
  while (!list.by_age.empty()) forget(*list.remove_ready(*list.by_age.begin()->second));
}

std::size_t Cache::exclude(Word address) {
  if (!enabled) return 0;
  const Word start = vendor.attribute(Attribute::range_start, address);
  const Word id = start != 0 ? vendor.attribute(Attribute::buffer_id, start) : 0;
  const Lock lock(m_mutex);
  const auto found = m_blocks.find(start);
  if (found == m_blocks.end() || found->second.buffer_id != id || !found->second.held) return 0;
  found->second.reusable = false;
  return found->second.asked;
}

std::size_t Cache::returnable_bytes() {
  Context context;
  if (!enabled || !vendor.current(context)) return 0;
  std::size_t bytes = 0;
  const Lock lock(m_mutex);
  for (const FreeList& list : m_lists) {
    if (!list.on_host && list.context.device == context.device) bytes += list.returnable_bytes;
  }
  return bytes;
}

void Cache::release() {
  if (!enabled) return;
  const Pause pause(*this);
  const std::lock_guard alone(m_gate);
  Lock lock(m_mutex);
  for (FreeList& list : m_lists) {
    if (list.cached_bytes == 0) continue;
    const ContextScope scope(vendor, list.context);
    int mode = 2;  // relaxed: in any other mode, a free is refused during a graph capture
    vendor.functions.exchange_capture_mode(&mode);
    // Pending blocks need no wait here, since the vendor's free waits.
    while (list.pending_bytes != 0) list.finish(vendor, list.take_oldest_batch());
    shrink(list, 0, lock);
    vendor.functions.exchange_capture_mode(&mode);
  }
}

Status Cache::with_room(const Call& call) {
  thread_local bool making_room = false;
  Status status = call();
  if (status != out_of_memory || !enabled || std::exchange(making_room, true)) return status;
  const Pause pause(*this);  // or other threads would fill the cache again
  release();
  vendor.clear_last_error();
  status = call();
  if (status == out_of_memory) {
    // Tether's pools wait for the device, so no capture may be under way or begin.
    const Access no_new_capture(m_gate);
    Lock lock(m_mutex);
    const bool capturing = !m_captures.empty();
    lock.unlock();
    if (!capturing && release_pools()) {
      vendor.clear_last_error();
      status = call();
    }
  }
  making_room = false;
  return status;
}

Status Cache::destroy_context(const Call& call) {
  if (!enabled) return call();
  const Pause pause(*this);
  m_gate.lock(), m_gate.unlock();
  const Status status = call();
  const std::lock_guard alone(m_gate);
  const Lock lock(m_mutex);
  // One cached block tells whether its context still exists. Held blocks are checked at their free.
  for (FreeList& list : m_lists) {
    if (list.cached_bytes == 0) continue;
    const FreeList::Batch& batch = list.closed.empty() ? list.open : list.closed.front();
    const Block& any = list.by_age.empty() ? *batch.blocks[0] : *list.by_age.begin()->second;
    if (vendor.attribute(Attribute::buffer_id, any.address) != any.buffer_id) forget_context(list);
  }
  m_lists.remove_if([](const FreeList& list) { return list.block_count == 0; });
  return status;
}

void Cache::begin_capture(Word stream) {
  if (!enabled) return;
  ++m_pauses;
  const std::lock_guard alone(m_gate);
  const Lock lock(m_mutex);
  m_captures.push_back(identify(stream));
}

void Cache::end_capture(Word stream) {
  if (!enabled || m_pauses == 0) return;
  const Lock lock(m_mutex);
  const auto found = std::ranges::find(m_captures, identify(stream));
  if (found == m_captures.end()) return;
  m_captures.erase(found);
  --m_pauses;
}

}  // namespace tether::drop_in

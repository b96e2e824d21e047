// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <pthread.h>

#include <list>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "free_list.hpp"
#include "process.hpp"

namespace tether::drop_in {

/// Keeps one vendor's freed blocks for later allocations. Whatever it cannot do exactly as the
/// vendor would, it passes on. Any thread may call it.
class Cache {
 public:
  explicit Cache(Vendor& of);

  /// `call` has the result and the size as its first two arguments.
  Status allocate(const Call& call, Kind kind, unsigned flags);
  /// `call` has the address as its first argument. Only a block of a kind that `may_keep` accepts
  /// is cached.
  Status free(const Call& call, bool (*may_keep)(Kind));
  /// Passes `call` on. If it finds no memory, releases all that is unused and tries again.
  Status with_room(const Call& call);
  /// Passes on a call that may destroy a context, and with it that context's blocks.
  Status destroy_context(const Call& call);

  /// The program has changed or measured the block around `address`, which so is no longer as good
  /// as new: its free will go to the vendor. Returns the size that was asked, or 0 if not ours.
  std::size_t exclude(Word address);
  /// What release() would add to the free memory of the current device.
  std::size_t returnable_bytes();
  /// Returns every cached block to the vendor.
  void release();

  /// Waiting for a context invalidates its graph captures, so the cache rests during any capture.
  void begin_capture(Word stream);
  void end_capture(Word stream);

  Vendor& vendor;
  Statistics statistics;
  std::atomic<bool> enabled;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Access = std::shared_lock<std::shared_mutex>;
  class Pause;

  Access try_access();
  FreeList* list_for(Kind kind);
  bool reuse(FreeList& list, Block& wanted);
  Status allocate_new(const Call& call, Block wanted);
  bool keep(Block& block, Lock& lock);
  bool wait_for_pending(FreeList& list, Lock& lock);
  void update_limit(FreeList& list, Lock& lock);
  void shrink(FreeList& list, std::size_t bytes, Lock& lock);
  void count_cached(const Block& block, bool cached);
  void forget(Block& block);
  void forget_context(FreeList& list);

  // Threads use the cache under a shared lock of the gate. While anyone has paused the cache, they
  // go to the vendor instead. Locking the gate then waits for those that are still inside.
  std::shared_mutex m_gate;
  std::atomic<int> m_pauses{0};

  std::mutex m_mutex;  // never held during a wait for the device
  std::unordered_map<Word, Block> m_blocks;
  std::list<FreeList> m_lists;
  std::vector<std::pair<Word, pthread_t>> m_captures;
  /// Advances a little at each free, and a lot when the vendor's free memory has changed.
  std::atomic<std::uint64_t> m_changes{0};
};

Cache& cuda_cache();
Cache& hip_cache();

}  // namespace tether::drop_in

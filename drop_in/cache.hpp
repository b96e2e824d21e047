// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <mutex>
#include <set>
#include <shared_mutex>
#include <unordered_map>

#include "free_list.hpp"
#include "process.hpp"
#include "vendor.hpp"

namespace tether::drop_in {

/// The handles of the two kinds of default stream.
constexpr Word legacy = 0;
constexpr Word per_thread = 2;

/// The cache leaves others all but this part of the card's unused memory.
constexpr std::size_t share_of_unused = 8;
/// Padding cannot be released when memory runs out, so it gets only this part of the limit.
constexpr std::size_t share_for_padding = 8;
/// Other processes allocate unseen, so the card's free memory is read again after so many frees.
constexpr std::uint64_t frees_between_checks = 1024;

/// The arguments of an allocation.
struct Request {
  Word* result = nullptr;
  std::size_t bytes = 0;
  Kind kind = device;
  unsigned flags = 0;
};

/// Keeps one vendor's freed blocks for later allocations. Whatever it cannot do exactly as the
/// vendor would, it passes on. Any thread may call it.
class Cache {
 public:
  explicit Cache(Vendor& of) : vendor(of), enabled(may_serve(*this)) { vendor.resolve(); }

  Status allocate(const Call& call, const Request& request);
  /// Only a block of one of `kinds` is cached.
  Status free(const Call& call, Word address, unsigned kinds);
  /// Passes `call` on. If it finds no memory, releases all that is unused and tries again.
  Status with_room(const Call& call);
  /// What release() would give back to the current device.
  std::size_t returnable_bytes();
  /// Passes on a call that may destroy a context, and with it that context's blocks.
  Status destroy_context(const Call& call);
  /// Only the last release of a device's primary context destroys it, so the cache counts them.
  void note_retained(int device);
  Status release_primary_context(const Call& call, int device);
  /// Waiting for a context invalidates its graph captures, so the cache rests during any capture.
  Status begin_capture(const Call& call, Word stream);
  Status end_capture(const Call& call, Word stream);
  bool sees_a_capture();

  /// The program has changed, measured or exported the block around `address`, so it is no longer
  /// as good as new, and its free will go to the vendor. Returns the size that was asked, or 0 if
  /// not ours.
  std::size_t exclude(Word address);
  /// Returns every cached block to the vendor.
  void release();
  bool has_device_blocks(int device);

  /// Changes whenever the card's unused memory should be read again.
  std::uint64_t memory_epoch() const { return m_changes / frees_between_checks; }
  /// The vendor has allocated or freed memory.
  void note_memory_changed() { m_changes += frees_between_checks; }

  Vendor& vendor;
  Statistics statistics;
  std::atomic<bool> enabled;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Access = std::shared_lock<std::shared_mutex>;

  /// While one exists, new allocations and frees go to the vendor.
  struct Pause {
    explicit Pause(std::atomic<int>& pauses) : count(pauses) { ++count; }
    ~Pause() { --count; }
    std::atomic<int>& count;
  };

  // cache.cpp
  Access try_access();
  FreeList* current_list(bool on_host);
  bool exists(const Block& block);
  void forget(Block& block);
  // cache_allocate.cpp
  bool reuse(FreeList& list, Block& wanted);
  Status allocate_new(Function& allocate, const Request& request, Block block);
  // cache_free.cpp
  bool keep(Block& block, Lock& lock);
  bool only_its_context_can_use(const Block& block);
  void check_progress(FreeList& list);
  // cache_room.cpp
  void update_limit(FreeList& list, Lock& lock);
  void shrink(FreeList& list, std::size_t bytes, Lock& lock);
  bool release_pools_unless_capturing();
  // cache_captures.cpp
  void forget_capture(Word stream);

  // Threads use the cache under a shared lock of the gate. While anyone has paused the cache, they
  // go to the vendor instead. Locking the gate then waits for those that are still inside.
  std::shared_mutex m_gate;
  std::atomic<int> m_pauses{0};

  std::recursive_mutex m_retains_mutex;  // a tool's hook may retain a context during a release
  std::map<int, int> m_retains;          // by device. Too low if a retain did not pass through us

  std::mutex m_mutex;  // never held during a wait for the device
  std::unordered_map<Word, Block> m_blocks;
  std::map<std::tuple<Word, int, bool>, FreeList> m_lists;  // by context, device and on_host
  std::multiset<std::pair<Word, pthread_t>> m_captures;
  /// Counts frees towards the next check of the limit. A call to the vendor's allocator makes it
  /// due.
  std::atomic<std::uint64_t> m_changes{0};
  const bool m_has_marks = vendor.record_mark.address() != nullptr;
};

}  // namespace tether::drop_in

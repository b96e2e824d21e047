// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <mutex>
#include <unordered_set>

#include "cache.hpp"

namespace tether::drop_in {

/// AMD's runtime allocates a kernel's private memory, its *scratch*, after the launch has returned,
/// and aborts if there is none. There is no error after which to make room and try again. So this
/// empties the cache before a launch, if the card lacks room for the scratch of a kernel seen so
/// far. Any thread may call it.
class ScratchGuard {
 public:
  explicit ScratchGuard(Cache& cache) : m_cache(cache) {}

  /// `kernel` is the address of the kernel's function on the host.
  void before_launch(Word kernel);
  /// `kernel` is a hipFunction_t.
  void before_module_launch(Word kernel);
  /// The graph's kernels were seen when they were captured.
  void before_graph_launch();

 private:
  using PrivateBytes = std::size_t(Vendor& vendor, Word kernel);

  void note_kernel(Word kernel, PrivateBytes* private_bytes);
  void make_room();
  void forget_if_memory_changed();

  Cache& m_cache;
  std::mutex m_mutex;                    // never held during a call to the vendor
  std::size_t m_most_private_bytes = 0;  // for one thread

  // What a launch need not ask again, until memory is allocated or a module is loaded.
  std::uint64_t m_epoch = 0;
  std::unordered_set<Word> m_known_kernels;
  std::unordered_set<int> m_checked_devices;
};

}  // namespace tether::drop_in

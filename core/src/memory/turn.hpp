// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "base/tuning.hpp"

namespace tether::detail {

/// A lock that lets one thread of a pool have the memory that comes back, while the others stand
/// back. Its holder may run user code, so a thread that cannot get it in time goes on without it.
class Turn {
 public:
  struct Queue {
    std::recursive_timed_mutex mutex;
    std::atomic<int> length{0};
  };

  explicit Turn(Queue& queue) noexcept : m_queue(queue), m_lock(wait_for(queue)) {
    ++m_queue.length;
  }
  ~Turn() { --m_queue.length; }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  static void give_way(Queue& queue) noexcept {
    if (queue.length.load(std::memory_order_relaxed) != 0) wait_for(queue);
  }

 private:
  static std::unique_lock<std::recursive_timed_mutex> wait_for(Queue& queue) noexcept {
    // ThreadSanitizer does not see a lock that is taken with a deadline on the steady clock.
    return {queue.mutex, std::chrono::system_clock::now() + tuning::longest_turn};
  }

  Queue& m_queue;
  std::unique_lock<std::recursive_timed_mutex> m_lock;
};

}  // namespace tether::detail

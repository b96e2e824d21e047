#pragma once

#include <atomic>
#include <thread>

#include "base/tuning.hpp"
#include "base/wait_log.hpp"

namespace tether::detail {

/// Lets one thread go on while the others stand aside.
/// It is no lock: its holder may run user code, so nobody waits for it for ever.
class Turn {
 public:
  using Holder = std::atomic<std::thread::id>;

  explicit Turn(Holder& holder) noexcept {
    const std::thread::id self = std::this_thread::get_id();
    const Clock::time_point deadline = Clock::now() + tuning::longest_turn;
    for (std::thread::id seen; !holder.compare_exchange_strong(seen, self); seen = {}) {
      if (seen == self || Clock::now() > deadline) return;
      std::this_thread::sleep_for(tuning::sleep_interval);
    }
    m_held = &holder;
  }
  ~Turn() {
    if (m_held != nullptr) *m_held = std::thread::id{};
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  static void give_way(Holder& holder) noexcept {
    if (holder.load(std::memory_order_relaxed) != std::thread::id{}) const Turn turn(holder);
  }

 private:
  Holder* m_held = nullptr;
};

}  // namespace tether::detail

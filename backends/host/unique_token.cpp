// SPDX-License-Identifier: Apache-2.0
#include <algorithm>
#include <array>
#include <tether/host/unique_token.hpp>
#include <thread>

namespace tether::detail {
namespace {

std::array<TokenLock, kokkos::most_host_threads> g_locks;

thread_local int t_last = 0;  // likely to be free, and its data in this core's cache
thread_local int t_held = 0;
thread_local int t_depth = 0;

}  // namespace

int acquire_token(TokenLock* locks, int count) noexcept {
  for (int token = t_last < count ? t_last : 0;; token = (token + 1) % count) {
    std::atomic<bool>& held = locks[token].held;
    if (!held.load(std::memory_order_relaxed) && !held.exchange(true, std::memory_order_acquire))
      return t_last = token;
    if (token == count - 1) std::this_thread::yield();
  }
}

int global_token_count(const host::Queue* queue) {
  static const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  return std::min(std::max({cores, thread_count(nullptr), thread_count(queue)}),
                  kokkos::most_host_threads);
}

int acquire_global_token(int count) noexcept {
  if (t_depth != 0 && t_held >= count) return acquire_token(g_locks.data(), count);
  if (t_depth++ == 0) t_held = acquire_token(g_locks.data(), count);
  return t_held;
}

void release_global_token(int token) noexcept {
  const bool own = t_depth != 0 && token == t_held;
  if (own && --t_depth != 0) return;
  g_locks[token].held.store(false, std::memory_order_release);
}

}  // namespace tether::detail

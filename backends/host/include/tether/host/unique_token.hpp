// SPDX-License-Identifier: Apache-2.0
#pragma once

// Threads of different instances can have the same thread number, so each token is a lock, as on a
// GPU.

#include <atomic>
#include <memory>
#include <tether/host/space.hpp>
#include <vector>

namespace tether::detail {

struct alignas(64) TokenLock {
  std::atomic<bool> held{false};
};

/// Waits until one of the first `count` locks is free, takes it, and returns its index.
int acquire_token(TokenLock* locks, int count) noexcept;

/// Process-wide tokens. A thread that already holds one gets the same token again, as in
/// Kokkos::OpenMP.
int global_token_count(const host::Queue* queue);
int acquire_global_token(int count) noexcept;
void release_global_token(int token) noexcept;

}  // namespace tether::detail

namespace Kokkos::Experimental {

template <>
class UniqueToken<tether::HostExecutionSpace, UniqueTokenScope::Global> {
 public:
  using execution_space = tether::HostExecutionSpace;
  using size_type = int;

  UniqueToken(const execution_space& space = {})
      : m_size(tether::detail::global_token_count(space.impl_queue())) {}

  int size() const noexcept { return m_size; }
  int acquire() const noexcept { return tether::detail::acquire_global_token(m_size); }
  void release(int token) const noexcept {
    tether::detail::release_global_token(token);
  }  // NOLINT(readability-convert-member-functions-to-static)

 private:
  int m_size;
};

template <>
class UniqueToken<tether::HostExecutionSpace, UniqueTokenScope::Instance> {
 public:
  using execution_space = tether::HostExecutionSpace;
  using size_type = int;

  UniqueToken(const execution_space& space = {})
      : UniqueToken(tether::detail::thread_count(space.impl_queue())) {}
  UniqueToken(int size, const execution_space& /*space*/ = {})
      : m_locks(std::make_shared<std::vector<tether::detail::TokenLock>>(size)) {}

  int size() const noexcept { return static_cast<int>(m_locks->size()); }
  int acquire() const noexcept { return tether::detail::acquire_token(m_locks->data(), size()); }
  void release(int token) const noexcept {
    (*m_locks)[token].held.store(false, std::memory_order_release);
  }

 private:
  std::shared_ptr<std::vector<tether::detail::TokenLock>> m_locks;
};

}  // namespace Kokkos::Experimental

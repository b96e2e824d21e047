// SPDX-License-Identifier: Apache-2.0
#include "kernel_spaces.hpp"

#include <algorithm>
#include <utility>

#include "openmp.hpp"

namespace tether::host {

KernelSpaces& KernelSpaces::get() {
  static auto* const spaces = new KernelSpaces;
  return *spaces;
}

const KernelSpaces::Space& KernelSpaces::of(Queue& queue) {
  detail::Payload* loan = queue.kernel_space.load(std::memory_order_acquire);
  if (loan == nullptr) {
    const std::lock_guard lock(m_mutex);
    if (queue.kernel_space.load() == nullptr) {
      auto spare = std::ranges::find(m_spares, queue.threads(), &Loan::threads);
      if (spare == m_spares.end()) {
        spare = m_spares.insert(spare, std::make_unique<Loan>(queue.threads()));
      }
      queue.kernel_space = spare->release();
      m_spares.erase(spare);
    }
    loan = queue.kernel_space.load();
  }
  return static_cast<Loan*>(loan)->space;
}

void KernelSpaces::give_back(Queue& queue) {
  auto* loan = static_cast<Loan*>(queue.kernel_space.exchange(nullptr));
  if (loan == nullptr) return;
  const std::lock_guard lock(m_mutex);
  m_spares.emplace_back(loan);
}

void KernelSpaces::trim() {
  std::unique_lock lock(m_mutex);
  auto spares = std::exchange(m_spares, {});
  lock.unlock();
  if (!spares.empty()) outside_openmp([&] { spares.clear(); });
}

}  // namespace tether::host

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <mutex>
#include <tether/host/space.hpp>
#include <vector>

#include "queue.hpp"

namespace tether::host {

/// Lends each queue a Kokkos instance of its own. They are recycled, because destroying one
/// makes Kokkos fence everything.
class KernelSpaces {
 public:
  using Space = detail::kokkos::KernelSpace;

  static KernelSpaces& get();

  const Space& of(Queue& queue);
  void give_back(Queue& queue);
  void trim();

 private:
  struct Loan final : detail::Payload {
    explicit Loan(int count) : threads(count), space(detail::kokkos::make_kernel_space(count)) {}

    int threads;
    Space space;
  };

  std::mutex m_mutex;
  std::vector<std::unique_ptr<Loan>> m_spares;
};

}  // namespace tether::host

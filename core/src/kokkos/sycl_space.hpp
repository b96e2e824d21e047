// SPDX-License-Identifier: Apache-2.0
#pragma once

// The bridge to Kokkos::SYCL. Include it in one source file.

#include <algorithm>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "kokkos/lent_space.hpp"
#include "kokkos/private_member.hpp"

#if KOKKOS_VERSION < 40500
#error "Tether's SYCL space needs Kokkos 4.5 or later."
#endif

TETHER_EXPOSE_SPACE(Kokkos::SYCL)

namespace tether::detail::kokkos {

TETHER_EXPOSE_MEMBER(functor_buffers_of, Kokkos::Impl::SYCLInternal, m_indirectKernelMem)
TETHER_EXPOSE_MEMBER(next_buffer_of, Kokkos::Impl::SYCLInternal, m_pool_next)

class SyclSpace final : public LentSpace<Kokkos::SYCL> {
  using Statics = Kokkos::Impl::SYCLInternal;

 public:
  /// It rests on `idle` between loans. Kokkos's functor buffers keep that queue, for its context.
  explicit SyclSpace(const sycl::queue& idle) : LentSpace(Kokkos::SYCL(idle)), m_idle(idle) {
    // Kokkos waits for all queues when it enlarges one of the buffers that it takes in turn.
    // This is room for a kernel's arguments; CUDA allows as much.
    for (auto& buffer : functor_buffers_of(internal())) buffer.reserve(4096);
  }
  /// A copy of someone else's.
  explicit SyclSpace(const Kokkos::SYCL& foreign) : LentSpace(foreign) {}

  ~SyclSpace() override {
    if (*m_space == Kokkos::SYCL() || shared_of(*m_space, Tag<Kokkos::SYCL>{}).use_count() > 1)
      return;
    // Kokkos fences all queues as the space goes, where an error of theirs would end the program.
    if (!run_or_report("destroying a Kokkos space",
                       [] { Kokkos::SYCL::impl_static_fence("Tether::destroy_space"); })) {
      static_cast<void>(m_space.release());
    }
    const int device = Statics::m_syclDev;  // the end of any instance resets it for all
    m_space.reset();
    Statics::m_syclDev = device;
  }

  void bind(void* stream) noexcept override {
    if (!m_idle) return;
    sycl::queue next = stream != nullptr ? *static_cast<sycl::queue*>(stream) : *m_idle;
    if (m_space->sycl_queue() == next) return;
    // Collection must not wait for another thread's fence, and the last queue stays valid anyway.
    std::unique_lock lock(Statics::mutex, std::defer_lock);
    if (stream != nullptr) lock.lock();
    if (lock || lock.try_lock()) std::swap(m_space->sycl_queue(), next);
  }

  /// Captured launches get their buffers from the graph; see backends/sycl/wraps.cpp. One that gets
  /// past those wrappers finds spare buffers, and moves on from one that Kokkos never comes back
  /// to.
  void enter_capture() override {
    auto& buffers = functor_buffers_of(internal());
    m_aside = decltype(m_aside)(buffers.size() + 1);
    for (auto& spare : m_aside) spare.reset(m_space->sycl_queue(), m_space->impl_instance_id());
    m_next_buffer = std::exchange(next_buffer_of(internal()), buffers.size());
    buffers.swap(m_aside);
  }
  bool leave_capture() override {
    auto& buffers = functor_buffers_of(internal());
    buffers.swap(m_aside);
    m_aside.clear();
    if (std::exchange(next_buffer_of(internal()), m_next_buffer) == buffers.size()) return true;

    // Such a launch may have left events of the graph, and new flags that only the graph zeroes.
    // Kernels use the first flag alone.
    Statics& own = internal();
    std::ranges::fill(own.m_team_scratch_event, sycl::event());
    if (own.m_scratchFlags != nullptr)
      m_space->sycl_queue().memset(own.m_scratchFlags, 0, sizeof(*own.m_scratchFlags));
    return false;
  }

  /// In the order of Kokkos's device numbers.
  static std::vector<sycl::device> devices() { return Kokkos::Impl::get_sycl_devices(); }

  /// Adds the queues of all instances. Fails while another thread fences them, under that lock.
  static bool try_add_queues(std::unordered_set<sycl::queue>& queues) {
    const std::unique_lock lock(Statics::mutex, std::try_to_lock);
    if (!lock) return false;
    // Kokkos lists plain queues from 5.1, and optional ones before.
    for (const auto* listed : Statics::all_queues) {
      if (const std::optional<sycl::queue> queue = *listed) queues.insert(*queue);
    }
    return true;
  }

 private:
  std::optional<sycl::queue> m_idle;
  std::vector<Statics::IndirectKernelMem> m_aside;
  std::size_t m_next_buffer = 0;
};

}  // namespace tether::detail::kokkos

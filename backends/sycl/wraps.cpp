// SPDX-License-Identifier: Apache-2.0
// The calls of Kokkos::SYCL that Tether must see; cmake/TetherWraps.cmake lists them. During a
// capture, kernels get buffers that the graph owns, and Kokkos keeps none of the graph's events,
// since it could never wait for them.

#include <optional>
#include <tether/sycl.hpp>

#include "devices.hpp"
#include "kokkos/gpu_wraps.hpp"
#include "kokkos/private_member.hpp"

namespace tether::detail::kokkos {

using SyclInternal = Kokkos::Impl::SYCLInternal;
using FunctorBuffer = SyclInternal::IndirectKernelMem;
TETHER_EXPOSE_MEMBER(data_of, FunctorBuffer, m_data)

namespace {

Placement placement_of(SyclInternal& own) {
  // Kokkos holds a plain queue from 5.1, and an optional one before.
  sycl::queue& queue = [](auto& held) -> sycl::queue& {
    if constexpr (requires { *held; }) {
      return *held;
    } else {
      return held;
    }
  }(own.m_queue);
  return {sycl_backend::devices().number_of(queue), &queue};
}

bool is_captured(SyclInternal& own) {
  return Recording::current() != nullptr && Recording::current()->is_capturing(placement_of(own));
}

/// Takes the place of Kokkos's functor buffer for one captured launch.
struct LentBuffer {
  ~LentBuffer() { data_of(buffer) = nullptr; }  // or Kokkos would free the graph's memory

  Placement where;
  FunctorBuffer buffer;
};
thread_local std::optional<LentBuffer> t_lent;

}  // namespace

TETHER_WRAP(void, fence, "_ZNK6Kokkos4SYCL" TETHER_MANGLED_FENCE, const Kokkos::SYCL& space,
            const std::string& label) {
  // Each copy of a queue has an address of its own, and only an instance knows the one that counts.
  InstanceBase* const instance = Sycl::instance_of(space);
  instance != nullptr ? SyncCounts::note(instance->native()) : SyncCounts::note_global_fence();
  fence<Sycl>(space, label, &real_fence);
}

// Every launch begins here.
TETHER_WRAP(FunctorBuffer&, buffer, "_ZN6Kokkos4Impl12SYCLInternal23get_indirect_kernel_memEv",
            SyclInternal& own) {
  if (Recording::current() == nullptr || !may_queue_on(placement_of(own).stream))
    return real_buffer(own);
  t_lent.emplace().where = placement_of(own);
  return t_lent->buffer;
}

TETHER_WRAP(std::size_t, reserve,
            "_ZN6Kokkos4Impl12SYCLInternal12USMObjectMemILN4sycl3_V13usm5allocE0EE7reserveEm",
            FunctorBuffer& buffer, std::size_t bytes) {
  if (!t_lent || &buffer != &t_lent->buffer) return real_reserve(buffer, bytes);
  data_of(buffer) = Recording::current()->scratch(t_lent->where, Scratch::functor, bytes);
  return bytes;
}

#define TETHER_WRAP_SYCL_SCRATCH(which, function)                                             \
  TETHER_WRAP(void*, which, "_ZN6Kokkos4Impl12SYCLInternal" function "Em", SyclInternal& own, \
              std::size_t bytes) {                                                            \
    return is_captured(own)                                                                   \
               ? Recording::current()->scratch(placement_of(own), Scratch::which, bytes)      \
               : real_##which(own, bytes);                                                    \
  }
TETHER_WRAP_SYCL_SCRATCH(reduction, "13scratch_space")
TETHER_WRAP_SYCL_SCRATCH(flags, "13scratch_flags")
TETHER_WRAP_SYCL_SCRATCH(result, "12scratch_host")

TETHER_WRAP(void*, team, "_ZN6Kokkos4Impl12SYCLInternal25resize_team_scratch_spaceEilb",
            SyclInternal& own, int slot, std::int64_t bytes, bool shrink) {
  return is_captured(own) ? Recording::current()->scratch(placement_of(own), Scratch::team, bytes)
                          : real_team(own, slot, bytes, shrink);
}

TETHER_WRAP(void, team_event,
            "_ZN6Kokkos4Impl12SYCLInternal27register_team_scratch_eventEiN4sycl3_V15eventE",
            SyclInternal& own, int slot, sycl::event event) {
  if (!is_captured(own)) real_team_event(own, slot, std::move(event));
}

TETHER_WRAP(void, copy, "_ZN6Kokkos4Impl17DeepCopyAsyncSYCLERKNS_4SYCLEPvPKvm",
            const Kokkos::SYCL& space, void* to, const void* from, std::size_t bytes) {
  if (may_copy_on(&space.sycl_queue(), to, from)) real_copy(space, to, from, bytes);
}

TETHER_WRAP(sycl::event, fill, "_ZN4sycl3_V15queue6memsetEPvimRKNS0_6detail13code_locationE",
            sycl::queue& queue, void* to, int value, std::size_t bytes,
            const sycl::detail::code_location& where) {
  return may_queue_on(&queue) ? real_fill(queue, to, value, bytes, where) : sycl::event();
}

}  // namespace tether::detail::kokkos

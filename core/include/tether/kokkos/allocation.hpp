// SPDX-License-Identifier: Apache-2.0
#pragma once

// How Kokkos allocates in Tether's memory spaces.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <tether/kokkos/view_record.hpp>
#include <tether/pool.hpp>
#include <type_traits>
#include <utility>

namespace tether::detail::kokkos {

/// Wraps the functor that constructs and destroys a View's elements. The functor holds the
/// allocating execution space, so it is kept only if there are destructors to run. Otherwise a View
/// inside a cached resource would keep alive the instance that caches it.
template <class Functor, bool Ordered>
class Elements {
 public:
  Elements& operator=(Functor functor) {  // NOLINT(performance-unnecessary-value-param): moved
    m_functor.emplace(std::move(functor));
    return *this;
  }

  void construct_shared_allocation() {
    if (m_functor) construct(*m_functor);
    if constexpr (trivial) m_functor.reset();
  }

  void destroy() noexcept {
    if constexpr (!trivial) {
      if (!m_functor) return;
      run_or_report("destroying a View's elements",
                    [&] { m_functor->destroy_shared_allocation(); });
      m_functor.reset();
    }
  }

 private:
  static void construct(Functor& functor) {
#if KOKKOS_VERSION < 40000
    // Kokkos 3 initialises the elements on the calling thread and then fences the space. That fence
    // is needless, so the functor gets a default space instead.
    if constexpr (requires { functor.space; }) {
      const auto space = std::exchange(functor.space, {});
      // Queue the initialisation in two cases: earlier kernels may still be using an OrderedSpace
      // block, and a captured graph must initialise at every launch.
      using Range = Kokkos::RangePolicy<decltype(functor.space)>;
      bool queued = Ordered;
      if constexpr (requires { space.impl_is_captured(); }) queued |= space.impl_is_captured();
      if (queued) return Kokkos::parallel_for(Range(space, 0, functor.n), functor);
    }
#endif
    functor.construct_shared_allocation();
  }

  // DynamicView has a functor of its own, without `ptr`.
  static constexpr bool trivial = requires {
    requires std::is_trivially_destructible_v<std::remove_pointer_t<decltype(Functor::ptr)>>;
  };

  std::optional<Functor> m_functor;
};

}  // namespace tether::detail::kokkos

namespace Kokkos::Impl {

/// What kokkos_malloc, kokkos_realloc, kokkos_free and MemoryPool call.
template <class B, tether::detail::MemoryKind Kind, bool Ordered>
class SharedAllocationRecord<tether::PooledSpace<B, Kind, Ordered>, void>
    : public tether::detail::kokkos::ViewRecord {
  using Space = tether::PooledSpace<B, Kind, Ordered>;

 public:
  static SharedAllocationRecord* allocate(const Space& space, const std::string& label,
                                          std::size_t bytes) {
    return new SharedAllocationRecord(space.take(nullptr, label, bytes), label);
  }

  static void* allocate_tracked(const Space& space, const std::string& label, std::size_t bytes) {
    return space.allocate(label.c_str(), bytes);
  }
  static void deallocate_tracked(void* pointer) { free_raw(pointer); }

  static void* reallocate_tracked(void* old_data, std::size_t bytes) {
    if (old_data == nullptr) return Space().allocate(bytes);
    const ViewRecord& old = find_raw(old_data);
    const tether::detail::kokkos::KeepPool keep(&old);
    void* new_data = Space().allocate(old.get_label().c_str(), bytes);
    Kokkos::fence();
    DeepCopy<Space, Space, typename Space::execution_space>(new_data, old_data,
                                                            std::min(bytes, old.size()));
    Kokkos::fence();
    free_raw(old_data);
    return new_data;
  }

 protected:
  using ViewRecord::ViewRecord;
};

/// What a View's constructor calls.
template <class B, tether::detail::MemoryKind Kind, bool Ordered, class Functor>
class SharedAllocationRecord<tether::PooledSpace<B, Kind, Ordered>, Functor> final
    : public SharedAllocationRecord<tether::PooledSpace<B, Kind, Ordered>, void> {
  using Space = tether::PooledSpace<B, Kind, Ordered>;
  using Base = SharedAllocationRecord<Space, void>;

 public:
  tether::detail::kokkos::Elements<Functor, Ordered> m_destroy;

  static SharedAllocationRecord* allocate(const Space& space, const std::string& label,
                                          std::size_t bytes) {
    if constexpr (requires { B::space_in_view_alloc(); }) {
      if (const auto* exec = B::space_in_view_alloc()) return allocate(*exec, space, label, bytes);
    }
    return allocate(nullptr, space, label, bytes);
  }
  template <class ExecutionSpace>
  static SharedAllocationRecord* allocate(const ExecutionSpace& exec, const Space& space,
                                          const std::string& label, std::size_t bytes) {
    return new SharedAllocationRecord(space.take(exec, label, bytes), label);
  }

 private:
  SharedAllocationRecord(tether::detail::kokkos::Allocation memory, const std::string& label)
      : Base(std::move(memory), label, &destroy_and_drop) {}

  static void destroy_and_drop(tether::detail::kokkos::RecordBase* record) {
    static_cast<SharedAllocationRecord*>(record)->m_destroy.destroy();
    Base::drop(record);
  }
};

}  // namespace Kokkos::Impl

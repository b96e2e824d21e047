// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstddef>
#include <limits>
#include <string>
#include <tether/backend.hpp>
#include <tether/detail/handle.hpp>
#include <tether/error.hpp>
#include <tether/memory_space.hpp>
#include <utility>

namespace tether {

template <Backend B>
class Instance;

namespace detail {

template <class T, std::size_t Rank>
struct WithRank {
  using type = typename WithRank<T*, Rank - 1>::type;
};
template <class T>
struct WithRank<T, 0> {
  using type = T;
};

/// Returns SIZE_MAX, which no allocation can satisfy, if the product is negative or overflows.
template <std::integral Count>
constexpr std::size_t saturating_product(std::size_t bytes, Count count) noexcept {
  constexpr std::size_t most = std::numeric_limits<std::size_t>::max();
  const auto factor = static_cast<std::size_t>(count);
  const bool overflows = factor != 0 && bytes > most / factor;
  return bytes == most || std::cmp_less(count, 0) || overflows ? most : bytes * factor;
}

}  // namespace detail

/// A reference-counted handle to uninitialised memory, from Instance::workspace, for work on that
/// instance. The handle may be destroyed as soon as that work is submitted. Threads may share one.
/// No member function waits, and each throws Error unless valid().
template <Backend B = DefaultBackend>
class Workspace : public detail::Handle<detail::BlockBase> {
 public:
  Workspace() = default;

  void* data() const {
    detail::BlockBase& block = use("tether::Workspace::data");
    detail::note_use_of(block);
    return block.data();
  }
  std::size_t size_bytes() const { return use("tether::Workspace::size_bytes").bytes_asked(); }

  /// Returns a View of this memory, with elements of type T and one dimension for each extent. The
  /// View keeps the workspace alive. Throws Error if an extent is negative or the View does not
  /// fit.
  template <class T, std::integral... Extents>
    requires detail::HasSpace<B>
  auto view(Extents... extents) const {
    constexpr const char* call = "tether::Workspace::view";
    detail::BlockBase& block = use(call);
    std::size_t bytes = sizeof(T);
    ((bytes = detail::saturating_product(bytes, extents)), ...);
    if (bytes > block.bytes_asked()) {
      detail::fail(call, "the extents are negative, or need more than the workspace's " +
                             std::to_string(block.bytes_asked()) +
                             " bytes. Check the extents, or allocate a larger workspace");
    }
    Kokkos::View<typename detail::WithRank<T, sizeof...(Extents)>::type, MemorySpace<B>> result(
        static_cast<T*>(block.data()), static_cast<std::size_t>(extents)...);
    detail::kokkos::ViewRecord::hold_workspace(result.impl_track(), block);
    return result;
  }

  /// Declares that work on `instance` also uses this memory, so that the memory is not reused until
  /// that work has finished. This call does not order the two instances. Earlier work on the
  /// allocating instance may still be using these bytes, so `instance` must first wait_for an event
  /// of the allocating instance, even if it only writes. Throws Error if `instance` is on another
  /// device.
  template <Backend Other>
  void used_on(const Instance<Other>& instance) const {
    static_assert(std::same_as<Other, B>,
                  "tether::Workspace::used_on: the instance belongs to another back end. Pass the "
                  "workspace to that instance's keep_alive instead");
    constexpr const char* call = "tether::Workspace::used_on";
    detail::Access::use(instance, call).use(use(call));
  }

  /// Copies or moves `object`, and keeps it until the workspace has no holder left and the work
  /// that uses the workspace has finished.
  template <class T>
  void attach(T&& object) const {
    detail::BlockBase& block = use("tether::Workspace::attach");
    block.attach(detail::box(std::forward<T>(object)));
  }
};

}  // namespace tether

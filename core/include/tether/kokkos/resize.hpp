// SPDX-License-Identifier: Apache-2.0
#pragma once

// Makes Kokkos::resize and realloc allocate from the View's original pool. Each overload repeats
// one of Kokkos's signatures, is preferred because it is constrained, and calls the original. The
// `auto` return type gives it a different mangled name from the original.

#include <cstddef>
#include <tether/kokkos/view_record.hpp>

namespace tether::detail::kokkos {

/// Whether new extents differ from the View's. With none, as for a layout, they count as different.
template <class View, class... Extents>
bool changes_size(const View& view, Extents... extents) {
  unsigned rank = 0;
  [[maybe_unused]] const auto keeps = [&](auto extent) {
    const unsigned index = rank++;
    return index >= View::rank_dynamic || view.extent(index) == extent;
  };
  return sizeof...(extents) == 0 || !(keeps(extents) && ...);
}

/// Given no execution space, resize copies on Kokkos's default instance, which does not wait for
/// the instance that last wrote the View. It then `needs_fence`.
template <class View, class... Extents>
void prepare_resize(bool needs_fence, const View& view, Extents... extents) {
  if (!changes_size(view, extents...)) return;
  before_resize(view.impl_track().template get_record<void>());
  if (needs_fence) Kokkos::fence();
}

}  // namespace tether::detail::kokkos

#define TETHER_EXTENTS(otherwise)                                                   \
  std::size_t n0 otherwise, std::size_t n1 otherwise, std::size_t n2 otherwise,     \
      std::size_t n3 otherwise, std::size_t n4 otherwise, std::size_t n5 otherwise, \
      std::size_t n6 otherwise, std::size_t n7 otherwise
#define TETHER_KEEP_POOL(more, name, parameters, prepare, original)                          \
  template <TETHER_UNWRAP more>                                                              \
    requires requires { typename Kokkos::View<T, P...>::memory_space::kokkos_space; }        \
  auto name parameters {                                                                     \
    prepare;                                                                                 \
    const tether::detail::kokkos::KeepPool keep(v.impl_track().template get_record<void>()); \
    original;                                                                                \
  }
#define TETHER_UNWRAP(...) __VA_ARGS__
#define TETHER_VIEW Kokkos::View<T, P...>& v
#define TETHER_LAYOUT const typename Kokkos::View<T, P...>::array_layout& layout
#define TETHER_N n0, n1, n2, n3, n4, n5, n6, n7

// clang-format off
#if KOKKOS_VERSION >= 40000
// Every form of resize and realloc ends in an unqualified call of impl_resize or impl_realloc, so
// argument-dependent lookup finds these overloads.
namespace tether {
#define TETHER_PROPS const Kokkos::Impl::ViewCtorProp<A...>& props
#define TETHER_NO_SPACE !Kokkos::Impl::ViewCtorProp<A...>::has_execution_space
TETHER_KEEP_POOL((class T, class... P, class... A), impl_resize, (TETHER_PROPS, TETHER_VIEW, TETHER_EXTENTS()), detail::kokkos::prepare_resize(TETHER_NO_SPACE, v, TETHER_N), Kokkos::impl_resize(props, v, TETHER_N))
TETHER_KEEP_POOL((class T, class... P, class... A), impl_resize, (TETHER_PROPS, TETHER_VIEW, TETHER_LAYOUT), detail::kokkos::prepare_resize(TETHER_NO_SPACE, v), Kokkos::impl_resize(props, v, layout))
TETHER_KEEP_POOL((class T, class... P, class... A), impl_realloc, (TETHER_VIEW, TETHER_EXTENTS(), TETHER_PROPS), detail::kokkos::prepare_resize(false, v, TETHER_N), Kokkos::impl_realloc(v, TETHER_N, props))
TETHER_KEEP_POOL((class T, class... P, class... A), impl_realloc, (TETHER_VIEW, TETHER_LAYOUT, TETHER_PROPS), detail::kokkos::prepare_resize(false, v), Kokkos::impl_realloc(v, layout, props))
#undef TETHER_PROPS
#undef TETHER_NO_SPACE
}  // namespace tether
#else
namespace Kokkos {
// Defined first, so that they see only the originals.
template <class... A> void tether_resize(A&... arguments) { Kokkos::resize(arguments...); }
template <class... A> void tether_realloc(A&... arguments) { Kokkos::realloc(arguments...); }
TETHER_KEEP_POOL((class T, class... P), resize, (TETHER_VIEW, TETHER_EXTENTS(= KOKKOS_IMPL_CTOR_DEFAULT_ARG)), tether::detail::kokkos::prepare_resize(true, v), tether_resize(v, TETHER_N))
TETHER_KEEP_POOL((class I, class T, class... P), resize, (const I& props, TETHER_VIEW, TETHER_EXTENTS(= KOKKOS_IMPL_CTOR_DEFAULT_ARG)), tether::detail::kokkos::prepare_resize(true, v), tether_resize(props, v, TETHER_N))
TETHER_KEEP_POOL((class T, class... P), resize, (TETHER_VIEW, TETHER_LAYOUT), tether::detail::kokkos::prepare_resize(true, v), tether_resize(v, layout))
TETHER_KEEP_POOL((class T, class... P), realloc, (TETHER_VIEW, TETHER_EXTENTS(= KOKKOS_IMPL_CTOR_DEFAULT_ARG)), tether::detail::kokkos::prepare_resize(false, v), tether_realloc(v, TETHER_N))
TETHER_KEEP_POOL((class T, class... P), realloc, (TETHER_VIEW, TETHER_LAYOUT), tether::detail::kokkos::prepare_resize(false, v), tether_realloc(v, layout))
}  // namespace Kokkos
#endif
// clang-format on

#undef TETHER_EXTENTS
#undef TETHER_KEEP_POOL
#undef TETHER_UNWRAP
#undef TETHER_VIEW
#undef TETHER_LAYOUT
#undef TETHER_N

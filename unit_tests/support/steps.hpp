// SPDX-License-Identifier: Apache-2.0
// Small kernels for the tests of replay. All their Views have `points` elements.
#pragma once

#include "fixture.hpp"
#include "kernels.hpp"

namespace tether::test {

inline constexpr int points = 100;

template <class B>
using Longs = Kokkos::View<long*, MemorySpace<B>>;
template <class B>
using OrderedLongs = Kokkos::View<long*, OrderedSpace<B>>;
template <class B>
using PinnedLongs = Kokkos::View<long*, PinnedSpace<B>>;
/// Any of the device Views above can be assigned to one of these.
template <class B>
using StockLongs = Kokkos::View<long*, typename MemorySpace<B>::kokkos_space>;

template <class B>
using RangeOf = Kokkos::RangePolicy<typename B::execution_space>;

/// to = keep * to + from + constant, where `from` may be empty.
template <class B>
struct Mix {
  KOKKOS_FUNCTION void operator()(int i) const {
    to(i) = (keep == 0 ? 0 : keep * to(i)) + (from.size() != 0 ? from(i) : 0) + constant;
  }
  void launch(const typename B::execution_space& exec) const {
    Kokkos::parallel_for("mix", RangeOf<B>(exec, 0, points), *this);
  }

  StockLongs<B> to;
  long keep = 0;
  StockLongs<B> from{};
  long constant = 0;
};

template <class B>
struct SumOf {
  KOKKOS_FUNCTION void operator()(int i, long& sum) const { sum += values(i); }
  StockLongs<B> values;
};

/// Kokkos passes a functor as an argument, through constant memory or through global memory, by
/// size.
template <class View, int Bytes>
struct Add {
  KOKKOS_FUNCTION void operator()(int i) const { total(i) += padding[0] + padding[Bytes - 1]; }

  template <class Exec>
  static void launch(const Exec& exec, const View& total, char by) {
    Add functor{total, {}};
    functor.padding[Bytes - 1] = by;
    Kokkos::parallel_for(Kokkos::RangePolicy<Exec>(exec, 0, points), functor);
  }

  View total;
  Kokkos::Array<char, Bytes> padding;
};

template <class B>
class ReplayTest : public BackendTest<B> {
 protected:
  using Exec = typename B::execution_space;

  static void set(const Exec& exec, const StockLongs<B>& view, long value) {
    Mix<B>{.to = view, .constant = value}.launch(exec);
  }
  static void add(const Exec& exec, const StockLongs<B>& view, long value) {
    Mix<B>{.to = view, .keep = 1, .constant = value}.launch(exec);
  }
  static void add(const Exec& exec, const StockLongs<B>& view, const StockLongs<B>& values) {
    Mix<B>{.to = view, .keep = 1, .from = values}.launch(exec);
  }

  /// The mean of the View's elements, after all work.
  static long value_of(const StockLongs<B>& view) {
    Kokkos::fence();
    long total = 0;
    Kokkos::parallel_reduce("value_of", RangeOf<B>(0, points), SumOf<B>{view}, total);
    return total / points;
  }

  /// The message with which `instance` refuses to capture `function`.
  static std::string refusal(const Instance<B>& instance,
                             const std::function<void(const Exec&)>& function) {
    return error_of([&] { instance.capture(function); });
  }
};

}  // namespace tether::test

#define TETHER_REPLAY_SUITE(Name)                     \
  template <class B>                                  \
  class Name : public tether::test::ReplayTest<B> {}; \
  TYPED_TEST_SUITE(Name, SpaceBackends)

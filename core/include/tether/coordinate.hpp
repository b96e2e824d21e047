// SPDX-License-Identifier: Apache-2.0
#pragma once

// Orders the work of several instances, and reads results back, with events instead of fences.

#include <cstddef>
#include <ranges>
#include <string>
#include <tether/instance.hpp>
#include <tether/memory_space.hpp>
#include <thread>
#include <utility>

namespace tether {

/// Makes the later work of each instance wait for the earlier work of all of them. The caller does
/// not wait. Inside Instance::capture, every instance must already be part of the capture. Throws
/// as Instance::record and Instance::wait_for do.
template <std::ranges::forward_range Instances>
void join(const Instances& instances) {
  const auto first = std::ranges::begin(instances);
  const auto end = std::ranges::end(instances);
  if (first == end || std::next(first) == end) return;
  // Going through the first instance takes two events for each, not one for each pair.
  for (auto each = std::next(first); each != end; ++each) (*first).wait_for((*each).record());
  const auto all = (*first).record();
  for (auto each = std::next(first); each != end; ++each) (*each).wait_for(all);
}

/// Waits until every event of a range is done. Throws as Event::wait does.
template <std::ranges::input_range Events>
void wait_all(Events&& events) {
  for (const auto& event : events) event.wait();
}

/// Waits until some event of a range is done, and returns the index of the first that is. Throws as
/// Event::done does, and for an empty range.
template <std::ranges::forward_range Events>
std::size_t wait_any(Events&& events) {
  if (std::ranges::begin(events) == std::ranges::end(events))
    detail::fail("tether::wait_any", "there are no events, so it would never return. Pass some");
  // No driver can wait for the first of several events.
  for (;; std::this_thread::yield()) {
    std::size_t index = 0;
    for (const auto& event : events) {
      if (event.done()) return index;
      ++index;
    }
  }
}

/// The result of reduce_async. It may be copied, shared by threads, and destroyed before the
/// reduction has finished.
template <class T, Backend B = DefaultBackend>
class Future {
 public:
  Future() = default;
  Future(Kokkos::View<T, PinnedSpace<B>> value, Event<B> event)
      : m_value(std::move(value)), m_event(std::move(event)) {}

  /// Never waits. Throws as Event::done does.
  bool ready() const { return m_event.done(); }
  /// Waits for the reduction, but not for later work, and returns the result. Throws Error for a
  /// default-constructed or moved-from Future, and as Event::wait does.
  T get() const {
    if (m_value.data() == nullptr) detail::fail_empty("tether::Future::get");
    m_event.wait();
    return *m_value.data();
  }
  /// The point on the stream just after the reduction.
  const Event<B>& event() const noexcept { return m_event; }

 private:
  Kokkos::View<T, PinnedSpace<B>> m_value;
  Event<B> m_event;
};

/// Launches a parallel_reduce on the policy's execution space, and returns a Future without waiting
/// for the result. Throws as Instance::of does, and OutOfMemory if the result cannot be allocated.
template <class T, template <class, class> class Reducer = Kokkos::Sum, class Policy, class Functor>
auto reduce_async(const std::string& label, const Policy& policy, const Functor& functor,
                  const detail::Where& where = detail::Where::current()) {
  using B = typename detail::BackendOf<typename Policy::execution_space>::type;
  using Memory = typename PinnedSpace<B>::kokkos_space;
  const auto instance = Instance<B>::of(policy.space(), where);
  const Kokkos::View<T, PinnedSpace<B>> value(
      Kokkos::view_alloc(instance.space(), Kokkos::WithoutInitializing, label));
  Kokkos::parallel_reduce(label, policy, functor,
                          Reducer<T, Memory>(Kokkos::View<T, Memory>(value.data())));
  return Future<T, B>(value, instance.record(where));
}

}  // namespace tether

// SPDX-License-Identifier: Apache-2.0
// Orders the work of several instances, and reads results back, with events instead of fences.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <ranges>
#include <tether/future.hpp>
#include <tether/instance.hpp>
#include <thread>
#include <vector>

namespace tether {

/// Makes the later work of each instance wait for the earlier work of all of them. The caller does
/// not wait. If one of the instances is part of a capture, the others become part of it too. Throws
/// as Instance::record and Instance::wait_for do.
template <std::ranges::forward_range Instances>
void join(const Instances& instances, const detail::Where& where = detail::Where::current()) {
  std::vector<detail::Ref<detail::InstanceBase>> states;
  states.reserve(std::ranges::distance(instances));
  for (const auto& instance : instances)
    states.emplace_back(detail::Access::use(instance, "tether::join"));
  detail::join_instances(states, where);
}

/// The same for a list in braces, as in `join({a, b})`.
template <Backend B>
void join(std::initializer_list<Instance<B>> instances,
          const detail::Where& where = detail::Where::current()) {
  join(std::span(instances.begin(), instances.end()), where);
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

}  // namespace tether

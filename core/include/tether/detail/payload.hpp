// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace tether::detail {

/// Something of any type that Tether owns until it destroys it.
struct Payload {
  Payload() = default;
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  virtual ~Payload() = default;
};

/// A user's object as a Payload.
template <class T>
struct Box final : Payload {
  /// Built from a call's result, so that T need not be movable.
  template <class Make>
  Box(std::in_place_t /*tag*/, Make&& make) : value(std::forward<Make>(make)()) {}

  T value;
};

template <class T>
std::unique_ptr<Box<std::decay_t<T>>> box(T&& object) {
  return std::make_unique<Box<std::decay_t<T>>>(std::in_place,
                                                [&]() -> T&& { return std::forward<T>(object); });
}

}  // namespace tether::detail

// SPDX-License-Identifier: Apache-2.0
#pragma once

// Turns a list of calls into exported functions. Each call has a *handler*, which takes the cache,
// the call, and as many of the call's leading arguments as it needs, with their types.

#include <type_traits>
#include <utility>

#include "function.hpp"

namespace tether::drop_in {

class Cache;

/// The upper half of a 32-bit argument's word is undefined, and the cast drops it.
template <class T>
T from_word(Word word) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(word);  // NOLINT(performance-no-int-to-ptr)
  } else if constexpr (std::is_enum_v<T>) {
    return T{from_word<std::underlying_type_t<T>>(word)};
  } else {
    return static_cast<T>(word);
  }
}

template <class... Parameters>
Status handle(Status (*handler)(Cache&, const Call&, Parameters...), Cache& cache,
              const Call& call) {
  const auto unpack = [&]<std::size_t... index>(std::index_sequence<index...>) {
    return handler(cache, call, from_word<Parameters>(call.arguments[index])...);
  };
  return unpack(std::index_sequence_for<Parameters...>{});
}

}  // namespace tether::drop_in

/// Exports `name`, which runs `handler` on the `cache()` of the enclosing file.
#define TETHER_REPLACE(name, handler)                                                           \
  static constinit Function name##_original{#name};                                             \
  extern "C" [[gnu::visibility("default")]] int name(                                           \
      Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k) { \
    const Call call{name##_original, {a, b, c, d, e, f, g, h, i, j, k}};                        \
    if (name##_original.is_running()) return call();                                            \
    return handle(&handler, cache(), call);                                                     \
  }
#define TETHER_LIST(name, handler) {name##_original, &name},

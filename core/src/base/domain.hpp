#pragma once

#include <utility>

#include "base/live_objects.hpp"
#include "base/object_queue.hpp"
#include "base/process.hpp"

namespace tether::detail {

/// The counted objects of one back end.
class Domain {
 public:
  explicit Domain(Process& owner) noexcept : process(owner) {}

  template <class T, class... Args>
  Ref<T> make(Args&&... args) {
    auto object = Ref<T>::adopt(new T(std::forward<Args>(args)...));
    live.add(*object);
    return object;
  }

  Process& process;
  alignas(64) DropQueue dropped;  // written by every drop, so it has a cache line to itself
  alignas(64) LiveObjects live;
};

}  // namespace tether::detail

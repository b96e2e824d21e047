// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <tether/detail/object.hpp>
#include <vector>

namespace tether::detail {

/// Every object that has not retired, except blocks, which their pools know.
class LiveObjects {
 public:
  void add(Object& object) {
    const std::lock_guard lock(m_mutex);
    std::vector<Object*>& objects = list(object.kind());
    objects.push_back(&object);
    object.m_live_index = objects.size() - 1;
  }

  /// Whoever gets true must retire the object.
  bool remove(Object& object) noexcept {
    const std::lock_guard lock(m_mutex);
    const std::size_t index = object.m_live_index;
    if (index == SIZE_MAX) return false;
    std::vector<Object*>& objects = list(object.kind());
    objects[index] = objects.back();
    objects[index]->m_live_index = index;
    objects.pop_back();
    object.m_live_index = SIZE_MAX;
    return true;
  }

  /// Calls `visit` under the lock, also on dropped objects.
  template <class T, class F>
  void for_each(Kind kind, const F& visit) {
    const std::lock_guard lock(m_mutex);
    for (Object* object : list(kind)) visit(static_cast<T&>(*object));
  }

  /// The objects that still have a holder.
  template <class T>
  std::vector<Ref<T>> held(Kind kind) {
    std::vector<Ref<T>> refs;
    for_each<T>(kind, [&](T& object) {
      if (object.try_retain()) refs.push_back(Ref<T>::adopt(&object));
    });
    return refs;
  }

 private:
  std::vector<Object*>& list(Kind kind) noexcept { return m_lists[static_cast<std::size_t>(kind)]; }

  std::mutex m_mutex;
  std::array<std::vector<Object*>, static_cast<std::size_t>(Kind::stream) + 1> m_lists;
};

}  // namespace tether::detail

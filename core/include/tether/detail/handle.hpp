// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <functional>
#include <tether/detail/interfaces.hpp>
#include <tether/error.hpp>
#include <type_traits>
#include <utility>

namespace tether::detail {

/// Types that derive from this get the std::hash specialisation below.
struct Hashable {};

/// The base class of all reference-counted handles.
template <class State>
class Handle : public Hashable {
 public:
  /// False for an empty (default-constructed or moved-from) handle, and once finalize has destroyed
  /// the object.
  bool valid() const noexcept { return m_state && m_state->usable(); }
  /// The object's device number. Throws Error unless valid(), as every use of a handle does.
  int device() const { return use("tether::device()").device(); }

  friend bool operator==(const Handle& a, const Handle& b) noexcept {
    return a.m_state == b.m_state;
  }

 protected:
  Handle() = default;
  explicit Handle(Ref<State> state) noexcept : m_state(std::move(state)) {}

  bool empty() const noexcept { return !m_state; }
  State& use(const char* call) const {
    if (!m_state) fail_empty(call);
    if (!m_state->usable()) fail_finalized(call);
    return *m_state;
  }

 private:
  friend struct Access;
  std::size_t hash() const noexcept { return std::hash<State*>{}(m_state.get()); }

  Ref<State> m_state;
};

/// Lets handles build and read each other without making that public.
struct Access {
  template <class H, class State>
  static H make(Ref<State> state) noexcept {
    H handle;
    static_cast<Handle<State>&>(handle).m_state = std::move(state);
    return handle;
  }
  template <class State>
  static State& use(const Handle<State>& handle, const char* call) {
    return handle.use(call);
  }
  template <class State>
  static bool empty(const Handle<State>& handle) noexcept {
    return handle.empty();
  }
  template <class H>
  static std::size_t hash(const H& handle) noexcept {
    return handle.hash();
  }
};

}  // namespace tether::detail

template <class H>
  requires std::is_base_of_v<tether::detail::Hashable, H>
struct std::hash<H> {
  std::size_t operator()(const H& handle) const noexcept {
    return tether::detail::Access::hash(handle);
  }
};

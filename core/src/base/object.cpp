#include <tether/detail/object.hpp>
#include <tether/error.hpp>

#include "runtime/runtime.hpp"

namespace tether::detail {

bool Object::try_retain() noexcept {
  std::size_t count = holders();
  while (count != 0 && !m_count.compare_exchange_weak(count, count + 1)) {
  }
  return count != 0;
}

bool Object::usable() const noexcept {
  if (m_kind <= Kind::instance) return m_runtime.registry.alive(Phase::instances);
  return m_runtime.registry.alive(m_kind <= Kind::native_pool ? Phase::workspaces : Phase::streams);
}

void Object::dropped() noexcept { m_runtime.collector.enqueue(this); }

void Object::dispose() noexcept {
  if (m_runtime.census.remove(*this)) retire();
  delete this;
}

}  // namespace tether::detail

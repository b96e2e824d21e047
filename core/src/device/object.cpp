// SPDX-License-Identifier: Apache-2.0
#include <tether/detail/object.hpp>

#include "base/drop_watch.hpp"
#include "device/context.hpp"

namespace tether::detail {

Object::Object(DeviceContext& devices, Kind kind, int device, const Where& where) noexcept
    : m_owner(devices), m_birth(DropWatch::now()), m_where(where), m_device(device), m_kind(kind) {}

bool Object::try_retain() noexcept {
  std::size_t count = holders();
  while (count != 0 && !m_count.compare_exchange_weak(count, count + 1)) {
  }
  return count != 0;
}

bool Object::usable() const noexcept {
  if (m_kind <= Kind::instance) return m_owner.process.alive(Phase::instances);
  return m_owner.process.alive(m_kind <= Kind::native_pool ? Phase::workspaces : Phase::streams);
}

void Object::revive(const Where& where) noexcept {
  m_where = where;
  m_birth = DropWatch::now();
  m_count.store(1, std::memory_order_release);
}

void Object::dropped() noexcept {
  DropWatch::note_drop(m_birth);
  if (!m_owner.dropped.push(this)) delete this;  // finalize has already retired it
}

void Object::dispose() noexcept {
  if (m_owner.live.remove(*this)) retire();
  delete this;
}

}  // namespace tether::detail

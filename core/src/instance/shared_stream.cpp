#include "instance/shared_stream.hpp"

#include <utility>

#include "collect/kept.hpp"
#include "instance/context.hpp"
#include "instance/instance_state.hpp"

namespace tether::detail {

SharedStream::SharedStream(InstanceContext& context, Ref<CachingStream> state,
                           std::shared_ptr<SpaceObject> foreign, const Where& where) noexcept
    : StreamBase(context.devices.domain, Kind::shared_stream, state->device(), where),
      m_context(context),
      m_state(std::move(state)),
      m_foreign(std::move(foreign)) {}

Ref<InstanceBase> SharedStream::make_instance(PoolBase* pool, const Where& where) {
  return m_context.make_on(*this, static_cast<PoolState*>(pool), where);
}

void SharedStream::park(std::shared_ptr<SpaceObject> space) {
  const std::lock_guard lock(m_mutex);
  m_parked.push_back(std::move(space));
}

std::shared_ptr<SpaceObject> SharedStream::unpark() noexcept {
  const std::lock_guard lock(m_mutex);
  if (m_parked.empty()) return nullptr;
  std::shared_ptr<SpaceObject> space = std::move(m_parked.back());
  m_parked.pop_back();
  return space;
}

void SharedStream::release_unused() {
  m_resources.release_unused();
  Domain& domain = m_context.devices.domain;
  while (auto space = unpark()) domain.make<Kept>(domain, box(std::move(space)), *m_state);
}

void SharedStream::retire() noexcept {
  m_resources.clear();
  m_parked.clear();
  m_foreign.reset();
}

void SharedStream::dropped() noexcept {
  m_was_last_holder = m_state->holders() == 1;
  ++m_context.devices.dropped_streams(m_state->owned());
  Object::dropped();
}

void SharedStream::dispose() noexcept {
  --m_context.devices.dropped_streams(m_state->owned());
  // Resources hold the stream, so its last holder has none.
  if (m_was_last_holder && usable() && m_state->origin() == Origin::created) {
    m_state->release_finished();
    m_context.devices.streams.forget_work(native(), device());
    // That may have reported an error, and the handler may have called finalize.
    if (usable() && m_context.spares.give(*this)) return;
  }
  end();
}

Ref<SharedStream> SharedStream::reuse(const Where& where) noexcept {
  revive(where);
  return Ref<SharedStream>::adopt(this);
}

void SharedStream::end() noexcept {
  // The stream needs no wait of its own unless a workspace outlived this object's wait.
  if (m_was_last_holder) m_state->set_finished();
  Object::dispose();
}

}  // namespace tether::detail

// SPDX-License-Identifier: Apache-2.0
// The memory and the objects that a capture gives to its graph.
#include "replay/capture.hpp"

namespace tether::detail {

void Capture::hold(Object& object) {
  if (object.kind() == Kind::block && m_arena.owns(static_cast<BlockBase&>(object))) return;
  if (m_held.insert(&object).second) m_work.objects.emplace_back(object);
}

Ref<Block> Capture::allocate(PoolState& pool, Request request, const char* call) {
  std::optional<std::size_t> member;
  if (request.stream != nullptr && !pool.host_may_write(request))
    member = member_on(request.stream->native());
  if (member) {
    if (Ref<Block> again = m_arena.reuse(*member, pool, request.bytes)) return again;
  }

  request.stream = nullptr;  // so that the block waits for all streams once the graph releases it
  Request inside = request;
  inside.capturing = inside.may_decline = true;
  Ref<Block> block = pool.allocate(inside, call);
  if (!block) outside([&] { block = pool.allocate(request, call); });
  m_arena.add(block, member);
  return block;
}

void Capture::upload(void* to, std::span<const std::byte> bytes) {
  const Scope unobserved(nullptr);
  m_graphs.upload(to, bytes.data(), bytes.size());
}

void* Capture::scratch(const Placement& where, Scratch which, std::size_t bytes) {
  if (!takes_work_on(where.stream, QueueKind::gpu)) return nullptr;
  const bool for_one_kernel = which == Scratch::functor || which == Scratch::pinned_functor;
  Ref<Block>& block = m_scratch[{where.stream, which}];
  if (block && block->bytes_asked() >= bytes && !for_one_kernel) return block->data();

  const bool for_host = which == Scratch::result || which == Scratch::pinned_functor;
  Ref<PoolState> holder;
  PoolState& pool = m_runtime.memory.default_pools.get(
      where.device, for_host ? MemoryKind::pinned : MemoryKind::device, holder);
  block = allocate(pool, {.bytes = bytes, .label = "Kokkos's scratch", .placement = where},
                   "tether::Instance::capture");
  // Kernels expect their flags to be zero, and leave them so.
  if (which == Scratch::flags) upload(block->data(), std::vector<std::byte>(bytes));
  if (which == Scratch::pinned_functor)
    m_pinned_functors.emplace_back(static_cast<const std::byte*>(block->data()), bytes);
  return block->data();
}

void Capture::fill_functor(void* block, std::span<const std::byte> functor) {
  uses(functor);
  upload(block, functor);
}

/// A source file's kernels all share one buffer, so those on different streams must take turns.
void Capture::use_constant_memory(const Placement& where, ConstantMemoryTurn turn) {
  m_part.turn = turn;
  const std::optional<Placement> last = std::exchange(m_constant_memory_user, where);
  if (last && last->stream != where.stream) follow(where, *last);
}

}  // namespace tether::detail

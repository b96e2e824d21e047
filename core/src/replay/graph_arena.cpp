// SPDX-License-Identifier: Apache-2.0
#include "replay/graph_arena.hpp"

#include <algorithm>

namespace tether::detail {

void GraphArena::add(const Ref<Block>& block, std::optional<std::size_t> member) {
  m_blocks.emplace(block.get(), block);
  if (member) m_leases.push_back({block.get(), *member, m_members[*member].followed});
}

void GraphArena::share(const Block& block, std::optional<std::size_t> member) {
  const auto lease = std::ranges::find(m_leases, &block, &Lease::block);
  if (lease == m_leases.end() || lease->member == member) return;
  lease->handed_over = true;
  if (!member) m_leases.erase(lease);  // so it is never reused
}

Ref<Block> GraphArena::reuse(std::size_t member, const PoolState& pool, std::size_t bytes) {
  find_released();
  Member& own = m_members[member];
  for (; !own.waiting.empty() && comes_after_all(member, own.waiting.front());
       own.waiting.pop_front()) {
    make_free(member, *own.waiting.front().block);
  }
  // The graph holds all of them anyway, so any that is large enough is better than a new one.
  const auto fit = own.free.lower_bound({&pool, bytes});
  if (fit == own.free.end() || fit->first.first != &pool) return {};
  Block* const block = own.free.extract(fit).mapped();
  m_leases.push_back({block, member, own.followed});
  return block->reopen(bytes);
}

std::vector<Ref<Block>> GraphArena::blocks() const {
  std::vector<Ref<Block>> all;
  all.reserve(m_blocks.size());
  for (const auto& entry : m_blocks) all.push_back(entry.second);
  return all;
}

void GraphArena::return_released() {
  std::erase_if(m_blocks, [](const auto& entry) { return entry.second->holders() == 1; });
}

GraphArena::Times GraphArena::note_event(std::size_t member) {
  find_released();
  for (Lease& lease : m_leases) lease.handed_over = lease.handed_over || lease.member == member;
  Times event = m_members[member].comes_after;
  event.resize(m_members.size());
  event[member] = ++m_time;
  return event;
}

void GraphArena::note_wait(std::size_t member, std::size_t source, const Times& event) {
  if (source != member) m_members[source].followed = true;
  Times& times = m_members[member].comes_after;
  times.resize(m_members.size());
  for (std::size_t other = 0; other < event.size(); ++other)
    times[other] = std::max(times[other], event[other]);
}

void GraphArena::note_barrier() {
  find_released();
  ++m_time;
  for (Member& member : m_members) member.comes_after.assign(m_members.size(), m_time);
  // Host code between two parts of a graph has waited for everything, as a fence would have.
  for (Lease& lease : m_leases) lease.handed_over = true;
}

void GraphArena::find_released() {
  std::erase_if(m_leases, [&](const Lease& lease) {
    if (lease.block->holders() != 1) return false;
    if (lease.block->has_attachments()) return true;
    if (lease.handed_over) {
      m_members[lease.member].waiting.push_back({lease.block, m_time, m_members.size()});
    } else {
      make_free(lease.member, *lease.block);
    }
    return true;
  });
}

bool GraphArena::comes_after_all(std::size_t member, const Waiting& waiting) const noexcept {
  const Times& times = m_members[member].comes_after;
  for (std::size_t other = 0; other < waiting.members; ++other) {
    if (other != member && (other >= times.size() || times[other] <= waiting.time)) return false;
  }
  return true;
}

void GraphArena::make_free(std::size_t member, Block& block) {
  m_members[member].free.emplace(std::pair(&block.pool(), block.size()), &block);
}

}  // namespace tether::detail

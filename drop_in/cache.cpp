// SPDX-License-Identifier: Apache-2.0
// Which calls may use the cache, and which blocks it knows.

#include "cache.hpp"

namespace tether::drop_in {
namespace {

/// Pinned and managed blocks take the host's memory, which is not ours to measure.
constexpr std::size_t most_cached_on_host = std::size_t{256} << 20U;

}  // namespace

Cache::Access Cache::try_access() {
  if (!enabled || m_pauses != 0) return {};
  Access access(m_gate, std::try_to_lock);
  if (!access || m_pauses != 0) return {};
  // Without a context, or after a fault on the device, every call fails, also this cheap query.
  int capturing = 0;
  if (vendor.is_capturing(legacy, &capturing) != success) return {};
  return access;
}

FreeList* Cache::current_list(bool on_host) {
  Word context = 0;
  int device = 0;
  if (vendor.get_context(&context) != success) return nullptr;
  if (vendor.get_device(&device) != success) return nullptr;
  const Lock lock(m_mutex);
  const std::tuple key{context, device, on_host};
  const auto found = m_lists.find(key);
  if (found != m_lists.end()) return &found->second;
  vendor.note_context(context);
  std::size_t unused = 0;
  std::size_t total = 0;
  if (vendor.memory_info(&unused, &total) != success) return nullptr;
  FreeList& list = m_lists[key];
  list = {.context = context, .device = device, .on_host = on_host};
  list.ceiling =
      std::min(settings().max_cached.bytes(total), on_host ? most_cached_on_host : total);
  list.limit = on_host ? list.ceiling : std::min(list.ceiling, unused / share_of_unused);
  return &list;
}

/// False if the block was freed, or its context destroyed, by a call that did not pass through us.
bool Cache::exists(const Block& block) {
  return block.buffer_id != 0 &&
         vendor.attribute(Attribute::buffer_id, block.address) == block.buffer_id;
}

void Cache::forget(Block& block) {
  if (block.is_cached()) {
    block.list->remove(block);
  } else {
    block.list->padding -= block.padding();
  }
  m_blocks.erase(m_blocks.find(block.address));
}

std::size_t Cache::exclude(Word address) {
  if (!enabled) return 0;
  const Word start = vendor.attribute(Attribute::range_start, address);
  const Lock lock(m_mutex);
  const auto found = m_blocks.find(start);
  if (found == m_blocks.end()) return 0;
  Block& block = found->second;
  if (block.is_cached() || !exists(block)) return 0;
  block.reusable = false;
  return block.asked;
}

}  // namespace tether::drop_in

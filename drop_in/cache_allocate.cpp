// SPDX-License-Identifier: Apache-2.0
// Serves an allocation from the cache, or else from the vendor.

#include <chrono>
#include <utility>

#include "cache.hpp"

namespace tether::drop_in {
namespace {

/// Sizes an eighth of a doubling apart, so that requests which differ a little share blocks.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 512);
  return (bytes + step - 1) / step * step;
}

}  // namespace

Status Cache::allocate(const Call& call, Kind kind, bool has_flags) {
  Block wanted{{Word(&call.function), has_flags ? call.number(2) : 0}, kind, call.arguments[1]};
  if (wanted.asked == 0 || call.arguments[0] == 0) return call();
  ++statistics.allocations;
  if (const Access access = try_access()) {
    wanted.list = current_list(kind != device);
    if (wanted.list != nullptr && wanted.asked <= wanted.list->ceiling) {
      while (reuse(*wanted.list, wanted)) {
        if (exists(wanted)) return *call.pointer<Word>(0) = wanted.address, success;
      }
      if (const Status status = allocate_new(call, wanted); status != out_of_memory) return status;
      vendor.clear_error();
    }
  }
  m_changes += frees_between_checks;
  return with_room(call);
}

/// Makes `wanted` a copy of a cached block, or else sets the size to allocate.
bool Cache::reuse(FreeList& list, Block& wanted) {
  const Lock lock(m_mutex);
  // A managed block gets no padding, because attaching it to a stream takes its exact length.
  const std::size_t padding = wanted.kind == managed ? 0 : list.limit / share_for_padding;
  const std::size_t rounded = size_class(wanted.asked);
  const std::size_t largest =
      std::min(rounded / 2 * 3, wanted.asked + padding - std::min(padding, list.padding));
  wanted.size = rounded <= largest ? rounded : wanted.asked;
  Block* block = list.find(wanted, largest);
  if (block == nullptr) check_progress(list), block = list.find(wanted, largest);
  if (block == nullptr) return false;
  list.remove(*block);
  block->freed_at = 0;
  block->asked = wanted.asked;
  list.padding += block->size - block->asked;
  ++statistics.of_size(block->size).hits;
  wanted = *block;
  return true;
}

Status Cache::allocate_new(Call call, Block wanted) {
  call.arguments[1] = wanted.size;
  const auto start = std::chrono::steady_clock::now();
  if (const Status status = call(); status != success) return status;
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  m_changes += frees_between_checks;
  wanted.address = *call.pointer<Word>(0);
  wanted.buffer_id = vendor.attribute(Attribute::buffer_id, wanted.address);
  const Lock lock(m_mutex);
  // If the vendor has reused an address, the earlier block was freed without us.
  if (m_blocks.contains(wanted.address)) forget(m_blocks[wanted.address]);
  m_blocks[wanted.address] = wanted;
  wanted.list->padding += wanted.size - wanted.asked;
  // A context's first allocation also sets up the vendor's allocator.
  if (std::exchange(wanted.list->is_new, false)) return success;
  ++statistics.of_size(wanted.size).misses;
  statistics.of_size(wanted.size).seconds_in_misses += took.count();
  return success;
}

}  // namespace tether::drop_in

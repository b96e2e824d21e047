// SPDX-License-Identifier: Apache-2.0
#include "replay/used_views.hpp"

#include <algorithm>

#include "memory/pool_state.hpp"

namespace tether::detail {
namespace {

std::vector<Ref<Block>> blocks_at(MemoryContext& memory, std::span<const std::byte* const> sorted) {
  std::vector<Ref<Block>> blocks;
  for (const Ref<PoolState>& pool : memory.pools()) {
    pool->arena().for_each_block_at(sorted, [&](Block& block) {
      if (block.try_retain()) blocks.push_back(Ref<Block>::adopt(&block));
    });
  }
  return blocks;
}

}  // namespace

void UsedViews::ignore_replaced_views() {
  for (std::shared_ptr<HeldView>& view : HeldView::all_replaced()) ignore(std::move(view));
}

void UsedViews::add(std::shared_ptr<HeldView> view, std::size_t first_work) {
  if (!view || m_ignored.contains(view)) return;
  const auto [place, is_new] = m_index.emplace(view->record(), m_entries.size());
  if (is_new) m_entries.push_back({std::move(view)});
  Entry& entry = m_entries[place->second];
  entry.first_work = std::min(entry.first_work, first_work);
}

void UsedViews::add_copied(void* record) {
  const auto known = m_index.find(record);
  add(known != m_index.end() ? m_entries[known->second].view : HeldView::of(record), m_work + 1);
}

void UsedViews::add_ending(void* record) { add(HeldView::of(record), never); }

void UsedViews::add_address(const void* address) {
  m_addresses.insert(static_cast<const std::byte*>(address));
}

void UsedViews::add_addresses_in(std::span<const std::byte> bytes) {
  for (const void* address : addresses_in(bytes)) add_address(address);
}

std::vector<Ref<Block>> UsedViews::resolve(MemoryContext& memory, const GraphArena& arena) {
  std::vector<const std::byte*> sorted(m_addresses.begin(), m_addresses.end());
  m_addresses.clear();
  std::ranges::sort(sorted);
  for (const std::byte* address : sorted) add(HeldView::of_stock_view_at(address), 0);

  std::vector<Ref<Block>> blocks = blocks_at(memory, sorted);
  std::erase_if(blocks, [&](const Ref<Block>& block) { return arena.owns(*block); });
  for (const Ref<Block>& block : blocks) {
    block->views.for_each([&](ViewInfo& view) {
      if (void* record = view.record()) add(HeldView::of(record), 0);
    });
  }
  return blocks;
}

bool UsedViews::used_by_work(void* record) const {
  const auto known = m_index.find(record);
  return known != m_index.end() && m_entries[known->second].first_work <= m_work;
}

bool UsedViews::used_by_work(MemoryContext& memory, const GraphArena& arena,
                             const void* address) const {
  if (const auto stock = HeldView::of_stock_view_at(address)) return used_by_work(stock->record());
  bool used = false;
  const auto* const byte = static_cast<const std::byte*>(address);
  for (const Ref<Block>& block : blocks_at(memory, {&byte, 1})) {
    used = used || arena.owns(*block);
    block->views.for_each([&](ViewInfo& view) { used = used || used_by_work(view.record()); });
  }
  return used;
}

std::vector<std::shared_ptr<HeldView>> UsedViews::used() const {
  std::vector<std::shared_ptr<HeldView>> views;
  for (const Entry& entry : m_entries) {
    if (entry.first_work != never) views.push_back(entry.view);
  }
  return views;
}

std::vector<const void*> addresses_in(std::span<const std::byte> bytes) {
  std::vector<const void*> words(bytes.size() / sizeof(void*));
  std::ranges::copy(bytes.first(words.size() * sizeof(void*)),
                    std::as_writable_bytes(std::span(words)).begin());
  std::erase(words, nullptr);
  return words;
}

std::string label_of_view_at(MemoryContext& memory, const void* address) {
  if (const auto stock = HeldView::of_stock_view_at(address)) return stock->label();
  std::string label;
  const auto* const byte = static_cast<const std::byte*>(address);
  for (const Ref<Block>& block : blocks_at(memory, {&byte, 1}))
    block->views.for_each([&](const ViewInfo& view) { label = view.label(); });
  return label;
}

}  // namespace tether::detail

#include <algorithm>
#include <tether/detail/arena.hpp>

namespace tether::detail {

Block* Arena::cut(Block* block, std::size_t size) {
  auto* rest = new Block(block->m_pool, block->m_data + size, block->m_size - size);
  rest->m_slab_size = block->m_slab_size;
  rest->m_left = block;
  rest->m_right = std::exchange(block->m_right, rest);
  if (rest->m_right != nullptr) rest->m_right->m_left = rest;
  block->m_size = size;
  return rest;
}

void Arena::absorb_right(Block* block) noexcept {
  const Block* right = block->m_right;
  block->m_size += right->m_size;
  block->m_right = right->m_right;
  if (block->m_right != nullptr) block->m_right->m_left = block;
  delete right;
}

void Arena::insert_free(Block* block) {
  block->m_free = true;
  m_free.insert(block);
}

Block* Arena::keep_front(Block* block, std::size_t size) {
  block->m_free = false;
  if (block->m_size > size) insert_free(cut(block, size));
  return block;
}

Block* Arena::take(std::size_t size, bool snug) {
  const std::size_t largest_slab = snug ? std::max(shared_slab_size, 3 * size) : SIZE_MAX;
  const int ranks = largest_slab > shared_slab_size ? ByFit::ranks : 1;
  const std::lock_guard lock(m_mutex);
  for (int rank = 0; rank < ranks; ++rank) {
    auto fit = m_free.lower_bound(ByFit::Key{rank, size, nullptr});
    for (; fit != m_free.end() && ByFit::rank(*fit) == rank; ++fit) {
      if ((*fit)->m_slab_size <= largest_slab) return keep_front(m_free.extract(fit).value(), size);
    }
  }
  return nullptr;
}

Block* Arena::add(PoolState& pool, void* slab, std::size_t slab_size, std::size_t size) {
  auto* block = new Block(pool, static_cast<std::byte*>(slab), slab_size);
  const std::lock_guard lock(m_mutex);
  m_slabs.insert(block);
  return keep_front(block, size);
}

void Arena::give(Block* block) noexcept {
  const std::lock_guard lock(m_mutex);
  if (m_closed) {
    delete block;
    return;
  }
  if (block->m_right != nullptr && block->m_right->m_free) {
    m_free.erase(block->m_right);
    absorb_right(block);
  }
  if (block->m_left != nullptr && block->m_left->m_free) {
    block = block->m_left;
    m_free.erase(block);
    absorb_right(block);
  }
  insert_free(block);
}

Block* Arena::split(Block* block, std::size_t size) {
  const std::lock_guard lock(m_mutex);
  return cut(block, size);
}

bool Arena::join(Block* left, Block* right) noexcept {
  const std::lock_guard lock(m_mutex);
  if (left->m_right != right) return false;
  absorb_right(left);
  return true;
}

void Arena::remove_slab(Block* block) noexcept {
  const std::lock_guard lock(m_mutex);
  m_slabs.erase(block);
  delete block;
}

std::vector<void*> Arena::remove_free_slabs() {
  std::vector<void*> slabs;
  const std::lock_guard lock(m_mutex);
  std::erase_if(m_slabs, [&](Block* first) {
    if (!first->m_free || first->m_right != nullptr) return false;
    slabs.push_back(first->m_data);
    m_free.erase(first);
    delete first;
    return true;
  });
  return slabs;
}

void Arena::close() noexcept {
  const std::lock_guard lock(m_mutex);
  m_closed = true;
  for (const Block* block : std::exchange(m_free, {})) delete block;
  m_slabs.clear();
}

void Arena::for_each_taken(const std::function<void(Block&)>& visit) {
  const std::lock_guard lock(m_mutex);
  for (Block* first : m_slabs) {
    for (Block* block = first; block != nullptr; block = block->m_right) {
      if (!block->m_free) visit(*block);
    }
  }
}

}  // namespace tether::detail

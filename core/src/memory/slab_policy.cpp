#include "memory/slab_policy.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

#include "base/tuning.hpp"

namespace tether::detail {

std::size_t SlabPolicy::exact_slab(std::size_t size) noexcept {
  if (size <= tuning::largest_small_block) return tuning::shared_slab;
  const std::size_t unit =
      std::min(std::bit_floor(size) / tuning::rounding_divisor, tuning::shared_slab);
  return (size + unit - 1) / unit * unit;
}

std::size_t SlabPolicy::roomy_slab(std::size_t size) noexcept {
  if (size <= tuning::largest_small_block) return tuning::shared_slab;
  return exact_slab(size + (size / tuning::headroom_divisor));
}

std::size_t SlabPolicy::new_slab(std::size_t size, std::size_t slack) {
  const std::lock_guard lock(m_mutex);
  const auto above = m_returned.upper_bound(size);
  const std::size_t before = above == m_returned.begin() ? size : *std::prev(above);
  const bool growing = before < size && size <= roomy_slab(before);
  const bool affordable = slack + (roomy_slab(size) - size) <= slack_budget();
  return growing && affordable ? roomy_slab(size) : exact_slab(size);
}

void SlabPolicy::note_need(std::size_t bytes) noexcept {
  std::size_t seen = m_peak;
  while (seen < bytes && !m_peak.compare_exchange_weak(seen, bytes)) {
  }
}

std::size_t SlabPolicy::bound(std::size_t need) const noexcept {
  const std::size_t peak = std::max(m_peak.load(), need);
  return peak + (peak / 2) + tuning::bound_allowance;
}

std::size_t SlabPolicy::slack_budget() const noexcept {
  // The other half of the allowance is for the gaps between small blocks.
  return std::min((m_peak + tuning::bound_allowance) / 2, m_capacity / tuning::slack_divisor);
}

void SlabPolicy::note_returned(const std::vector<Slab>& slabs) {
  const std::lock_guard lock(m_mutex);
  if (m_returned.size() > tuning::remembered_sizes) m_returned.clear();
  // Small sizes repeat by chance, so a few of them make no loop.
  const std::size_t shared = std::ranges::count_if(slabs, &Slab::shared) * tuning::shared_slab;
  for (const Slab& slab : slabs) {
    if (!slab.shared || shared >= tuning::least_worth_returning)
      m_returned.insert(slab.last_block_size);
  }
}

bool SlabPolicy::was_returned(std::size_t size) {
  const std::lock_guard lock(m_mutex);
  return m_returned.contains(size);
}

void SlabPolicy::reset(std::size_t need) noexcept {
  m_peak = need;
  const std::lock_guard lock(m_mutex);
  m_returned.clear();
}

}  // namespace tether::detail

#pragma once

#include <atomic>
#include <tether/detail/interfaces.hpp>
#include <thread>

namespace tether::detail {

/// The way from a block to its View's record, which another thread may be about to delete.
class ViewLink {
 public:
  void set(ViewInfo& view) noexcept { m_view.store(&view, std::memory_order_release); }
  /// Returns once no visit is under way.
  void clear() noexcept {
    m_view.store(nullptr);
    while (m_visitors.load() != 0) std::this_thread::yield();
  }

  template <class F>
  void visit(const F& function) {
    ++m_visitors;
    if (ViewInfo* view = m_view.load()) function(*view);
    --m_visitors;
  }

 private:
  std::atomic<ViewInfo*> m_view{nullptr};
  std::atomic<int> m_visitors{0};
};

}  // namespace tether::detail

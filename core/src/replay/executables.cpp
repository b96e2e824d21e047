// SPDX-License-Identifier: Apache-2.0
#include "replay/executables.hpp"

#include <condition_variable>
#include <deque>
#include <thread>

#include "base/blocked_signals.hpp"

namespace tether::detail {
namespace {

/// Never destructed, and its thread never ends. After finalize it has nothing left to do.
class DestroyingThread {
 public:
  static DestroyingThread& get() {
    static auto* const thread = new DestroyingThread;
    return *thread;
  }

  void add(std::shared_ptr<Executables> executables) {
    const std::lock_guard lock(m_mutex);
    m_queue.push_back(std::move(executables));
    m_added.notify_one();
  }

 private:
  DestroyingThread() {
    const BlockedSignals blocked;
    std::thread([this] {
      while (true) next()->destroy();
    }).detach();
  }

  std::shared_ptr<Executables> next() {
    std::unique_lock lock(m_mutex);
    m_added.wait(lock, [&] { return !m_queue.empty(); });
    std::shared_ptr<Executables> first = std::move(m_queue.front());
    m_queue.pop_front();
    return first;
  }

  std::mutex m_mutex;
  std::condition_variable m_added;
  std::deque<std::shared_ptr<Executables>> m_queue;
};

}  // namespace

void Executables::add(void* graph) {
  m_graphs.push_back(graph);
  if (!m_driver.graphs()->traits().destroys_in_flight) return;
  DestroyingThread::get();  // now, while a failure to start it can still be thrown
  m_has_thread = true;
}

void Executables::destroy_soon() noexcept {
  if (m_has_thread) DestroyingThread::get().add(shared_from_this());
}

void Executables::destroy() noexcept {
  const LateErrors late;
  const std::lock_guard lock(m_mutex);
  for (void* graph : std::exchange(m_graphs, {})) {
    destroy_on(m_driver, m_device, "destroying a graph",
               [&] { m_driver.graphs()->destroy(graph); });
  }
}

}  // namespace tether::detail

#include "queue.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/tuning.hpp"
#include "queues.hpp"

namespace tether::host {
namespace {

std::atomic<std::uint64_t> g_last_id{0};
thread_local bool t_on_worker = false;

/// Empty where any thread may reap, and once this thread's thread-local objects are gone.
std::weak_ptr<void> this_thread_token() {
  thread_local bool ended = false;
  struct Token {
    std::shared_ptr<void> life = std::make_shared<char>();
    ~Token() { ended = true; }
  };
  if (ended || Queues::counts_are_atomic()) return {};
  thread_local const Token token;
  return token.life;
}

template <class Done>
bool spin_until(const Done& done) {
  for (int turn = 0; turn < detail::tuning::host_yields_before_sleep; ++turn) {
    if (done()) return true;
    std::this_thread::yield();
  }
  return false;
}

}  // namespace

Queue::Queue(int threads) noexcept : m_id(++g_last_id), m_threads(threads) {}

bool Queue::on_worker() noexcept { return t_on_worker; }

void Queue::activate() {
  if (!std::exchange(m_active, true)) Queues::get().activate(shared_from_this());
}

void Queue::submit(std::unique_ptr<detail::HostTask> task) {
  std::unique_lock lock(m_mutex);
  if (!on_worker() && m_waiting.size() >= detail::tuning::host_queue_depth) {
    m_progress.wait(lock, [&] { return m_waiting.size() <= detail::tuning::host_queue_depth / 2; });
  }
  m_progress.wait(lock, [&] { return !m_stopping; });
  if (!m_worker.joinable()) m_worker = std::thread([this] { work(); });
  m_waiting.push_back({std::move(task), this_thread_token()});
  ++m_submitted;
  activate();
  lock.unlock();
  m_work.notify_one();
}

void Queue::work() {
  t_on_worker = true;
  while (true) {
    spin_until([&] { return !idle(); });
    std::unique_lock lock(m_mutex);
    m_work.wait(lock, [&] { return !m_waiting.empty() || m_stopping || m_closed; });
    if (m_waiting.empty()) return;
    Entry entry = std::move(m_waiting.front());
    m_waiting.pop_front();
    lock.unlock();
    std::exception_ptr error;
    try {
      entry.task->run();
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (!m_error) m_error.swap(error);
    m_finished.push_back(std::move(entry));
    m_has_finished = true;
    ++m_completed;
    lock.unlock();
    m_progress.notify_all();
  }
}

void Queue::wait(std::uint64_t count) {
  if (spin_until([&] { return reached(count); })) return;
  std::unique_lock lock(m_mutex);
  m_progress.wait(lock, [&] { return reached(count); });
}

void Queue::rethrow() {
  std::unique_lock lock(m_mutex);
  const std::exception_ptr error = std::exchange(m_error, nullptr);
  lock.unlock();
  if (error) std::rethrow_exception(error);
}

void Queue::reap(bool of_all_threads) {
  if (on_worker() || !m_has_finished.load()) return;
  std::vector<Entry> tasks;  // outlives the lock: their destructors are user code
  const std::shared_ptr<void> self = this_thread_token().lock();
  const std::lock_guard lock(m_mutex);
  const auto first = std::partition(m_finished.begin(), m_finished.end(), [&](const Entry& entry) {
    return !of_all_threads && !entry.submitter.expired() && entry.submitter.lock() != self;
  });
  tasks.assign(std::make_move_iterator(first), std::make_move_iterator(m_finished.end()));
  m_finished.erase(first, m_finished.end());
  m_has_finished = !m_finished.empty();
}

bool Queue::rest() {
  const std::lock_guard lock(m_mutex);
  // An exception keeps an open queue active, so that Kokkos::fence() finds it.
  if (!m_active || !idle() || !m_finished.empty() || (m_error && !m_closed)) return false;
  m_active = false;
  Queues::get().deactivate(*this);
  return m_closed;
}

void Queue::close() {
  const std::lock_guard lock(m_mutex);
  m_closed = true;
  activate();
  m_work.notify_one();
}

void Queue::join() {
  std::unique_lock lock(m_mutex);
  m_progress.wait(lock, [&] { return !m_stopping; });
  if (!m_worker.joinable()) return;
  m_stopping = true;
  m_work.notify_one();
  lock.unlock();
  m_worker.join();
  lock.lock();
  m_stopping = false;
  m_progress.notify_all();
}

}  // namespace tether::host

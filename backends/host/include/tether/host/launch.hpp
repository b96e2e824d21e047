#pragma once

// Puts a kernel on a queue. Whoever runs it builds Kokkos's own closure, on the queue's instance.

#include <bit>
#include <concepts>
#include <exception>
#include <memory>
#include <mutex>
#include <tether/host/space.hpp>
#include <type_traits>
#include <utility>

namespace tether::detail::kokkos {

/// Sets, for a scope, whether copies of Views on this thread count as holders.
class Tracking {
  using Record = Kokkos::Impl::SharedAllocationRecord<void, void>;

 public:
  explicit Tracking(bool on) noexcept { set(on); }
  ~Tracking() { set(m_before); }
  Tracking(const Tracking&) = delete;
  Tracking& operator=(const Tracking&) = delete;

 private:
  static void set(bool on) noexcept { on ? Record::tracking_enable() : Record::tracking_disable(); }

  bool m_before = Record::tracking_enabled() != 0;
};

/// Marks the scope in which this thread copies a kernel into a queue.
class Queueing {
 public:
  Queueing() noexcept : m_before(std::exchange(t_active, true)) {}
  ~Queueing() { t_active = m_before; }
  Queueing(const Queueing&) = delete;
  Queueing& operator=(const Queueing&) = delete;

  static bool active() noexcept { return t_active; }

 private:
  static inline thread_local bool t_active = false;
  bool m_before;
};

/// The first exception from any thread of a kernel. One that left an OpenMP region would end the
/// program.
class FirstError {
 public:
  template <class Call>
  void guard(const Call& call) {
    if constexpr (has_host_threads) {
      try {
        call();
      } catch (...) {
        const std::lock_guard lock(m_mutex);
        if (!m_error) m_error = std::current_exception();
      }
    } else {
      call();
    }
  }
  void rethrow() const {
    if (m_error) std::rethrow_exception(m_error);
  }

 private:
  std::mutex m_mutex;
  std::exception_ptr m_error;
};

using InnerMember = Kokkos::Impl::HostThreadTeamMember<KernelSpace>;
using TeamMember = Kokkos::Impl::HostThreadTeamMember<HostExecutionSpace>;

template <class Argument>
decltype(auto) as_own(Argument& argument) {
  if constexpr (std::same_as<std::remove_const_t<Argument>, InnerMember>) {
    return std::bit_cast<TeamMember>(argument);  // they differ only in the space that they name
  } else {
    return argument;
  }
}

/// Calls a kernel, with the host space's team member unless it takes only that of Kokkos's own.
template <class Functor, class... Args>
void call_kernel(const Functor& functor, Args&&... args) {
  if constexpr ((std::same_as<std::remove_cvref_t<Args>, InnerMember> || ...)) {
    [&](auto&&... own) {
      if constexpr (std::is_invocable_v<const Functor&, decltype((own))...>) {
        functor(own...);
      } else {
        functor(args...);
      }
    }(as_own(args)...);
  } else {
    functor(std::forward<Args>(args)...);
  }
}

/// What Kokkos's closure sees in place of the user's functor.
template <class Functor>
struct Guarded {
  template <class... Args>
  void operator()(Args&&... args) const {
    error->guard([&] { call_kernel(functor, std::forward<Args>(args)...); });
  }

  Functor functor;
  FirstError* error;
};

/// Holds counted copies of the arguments, in `Build`, so that their Views outlast the kernel. The
/// closure gets uncounted ones, so that the worker never changes a count.
template <class Build>
class KernelTask final : public HostTask {
 public:
  template <class... Args>
  explicit KernelTask(host::Queue* queue, const Args&... args) : m_queue(queue), m_build{args...} {}

  bool is_kernel() const noexcept override { return true; }
  void run() override {
    m_queue != nullptr ? run_on(kernel_space(*m_queue)) : run_on(KernelSpace());
  }

 private:
  void run_on(const KernelSpace& space) const {
    FirstError error;
    auto closure = [&] {
      const Tracking off(false);
      return m_build(space, &error);
    }();
    closure.execute();
    error.rethrow();
  }

  host::Queue* m_queue;
  Build m_build;
};

/// What Kokkos's dispatch constructs, and then executes once.
template <class Build, bool InGraph>
class QueuedLaunch {
 public:
  void execute() const { submit(m_queue, std::move(m_task)); }

 protected:
  template <class... Args>
  explicit QueuedLaunch(const HostExecutionSpace& space, const Args&... args)
      : m_queue(space.impl_queue()) {
    const Tracking on(true);
    const Queueing queueing;
    m_task = std::make_unique<KernelTask<Build>>(m_queue, args...);
  }

 private:
  host::Queue* m_queue;
  mutable std::unique_ptr<HostTask> m_task;
};

/// A graph's node is executed at each submit, and holds its Views and its instance in between.
template <class Build>
class QueuedLaunch<Build, true> {
 public:
  void execute() const {
    const Tracking on(true);
    submit(m_space.impl_queue(),
           std::make_unique<KernelTask<Build>>(m_space.impl_queue(), *m_build));
  }

 protected:
  template <class... Args>
  explicit QueuedLaunch(HostExecutionSpace space, const Args&... args) : m_space(std::move(space)) {
    const Tracking on(true);
    m_build = std::make_shared<Build>(Build{args...});
  }

 private:
  HostExecutionSpace m_space;
  std::shared_ptr<const Build> m_build;
};

}  // namespace tether::detail::kokkos

#pragma once

// Puts one of Kokkos's host closures on a queue.

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <tether/host/space.hpp>
#include <tuple>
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

/// The first exception from any thread of a kernel.
class FirstError {
 public:
  void catch_current() noexcept {
    const std::lock_guard lock(m_mutex);
    if (!m_error) m_error = std::current_exception();
  }
  void rethrow() {
    if (m_error) std::rethrow_exception(std::exchange(m_error, nullptr));
  }

 private:
  std::mutex m_mutex;
  std::exception_ptr m_error;
};

/// An exception that leaves an OpenMP region ends the program, so this stops it inside.
/// It derives from the functor to keep what Kokkos looks for there, such as join and init.
template <class Functor>
struct Catching : Functor {
  Catching(const Functor& functor, FirstError& first) : Functor(functor), tether_error(&first) {}

  template <class... Args>
  void operator()(Args&&... args) const {
    try {
      Functor::operator()(std::forward<Args>(args)...);
    } catch (...) {
      tether_error->catch_current();
    }
  }

  FirstError* tether_error;
};

/// For a scan, whose value type Kokkos would otherwise read off the call operator.
template <class Functor, class Value>
struct CatchingScan : Catching<Functor> {
  using value_type = Value;
  using Catching<Functor>::Catching;
};

template <class Functor>
inline constexpr bool needs_catching =
    has_host_threads && std::is_class_v<Functor> && !std::is_final_v<Functor>;

template <class Wrapper, class Functor>
decltype(auto) guard(const Functor& functor, [[maybe_unused]] FirstError& error) {
  if constexpr (needs_catching<Functor>) {
    return Wrapper(functor, error);
  } else {
    return functor;
  }
}

/// Keeps a counted copy of the arguments, so that their Views outlast the kernel, beside a
/// closure with uncounted ones, so that the worker never changes a count.
template <class Closure, class... Held>
class KernelTask final : public HostTask {
 public:
  template <class Build>
  explicit KernelTask(const Build& build, const Held&... held)
      : m_held(held...), m_closure(untracked(build)) {}

  void run() override {
    m_closure.execute();
    m_error.rethrow();
  }

 private:
  template <class Build>
  Closure untracked(const Build& build) {
    const Tracking off(false);
    return build(m_error);
  }

  std::tuple<Held...> m_held;
  FirstError m_error;
  Closure m_closure;
};

/// What Kokkos's dispatch constructs and then executes.
class QueuedLaunch {
 public:
  void execute() const { submit(m_queue, std::move(m_task)); }

 protected:
  /// `build` takes a FirstError and returns the closure.
  template <class Build, class... Held>
  QueuedLaunch(const HostExecutionSpace& space, const Build& build, const Held&... held)
      : m_queue(space.impl_queue()) {
    const Tracking on(true);
    kernel_space(m_queue);  // now, because making one turns tracking on
    const Queueing queueing;
    using Closure = std::invoke_result_t<const Build&, FirstError&>;
    m_task = std::make_unique<KernelTask<Closure, Held...>>(build, held...);
  }

 private:
  host::Queue* m_queue;
  mutable std::unique_ptr<HostTask> m_task;
};

}  // namespace tether::detail::kokkos

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <concepts>
#include <tether/backends.hpp>
#include <tether/instance.hpp>
#include <tether/kokkos/formula.hpp>
#include <tether/kokkos/tracking.hpp>
#include <tether/memory_space.hpp>
#include <type_traits>
#include <utility>

namespace tether {

template <detail::Number T, Backend B>
class Scalar;

namespace detail {

/// A Scalar as a part of a formula. A kernel can copy it cheaply, and never uses `owner`.
template <class T, class B>
struct ScalarTerm : FormulaBase {
  KOKKOS_FUNCTION T compute() const {
#if KOKKOS_VERSION >= 40000
    KOKKOS_IF_ON_DEVICE((return *data;))
    KOKKOS_IF_ON_HOST((return compute_on_host();))
#else
    return compute_on_host();
#endif
  }
  T compute_on_host() const {
    if constexpr (std::same_as<B, Host>) {
      return *data;
    } else {
      return owner->get();
    }
  }
  bool needs_check() const { return std::same_as<B, Host> && is_checked; }
  void check() const { wait_unless_in_kernel(*owner); }
  [[gnu::noinline]] static void wait_unless_in_kernel(const Scalar<T, B>& scalar) {
    if (!in_host_kernel()) scalar.get();
  }
  const Scalar<T, B>& first() const { return *owner; }

  const T* data;
  const Scalar<T, B>* owner;
  /// On the host: code outside a kernel must wait before it reads, or `explain` must hear of it.
  bool is_checked;
};

template <class T, class B>
struct Term<Scalar<T, B>> {
  KOKKOS_FUNCTION static ScalarTerm<T, B> of(const Scalar<T, B>& scalar) {
    return {{}, scalar.m_number.data(), &scalar, scalar.m_is_checked};
  }
};

/// Whether a read of a host Scalar may come from outside a kernel. A kernel's own copy says no, so
/// that its loop need not ask.
struct CheckFlag {
  CheckFlag(bool value) : is_set(value) {}
  CheckFlag(const CheckFlag& other) : is_set(other.is_set && kokkos::Tracking::is_on()) {}
  CheckFlag& operator=(const CheckFlag&) = default;
  KOKKOS_FUNCTION operator bool() const { return is_set; }

  bool is_set;
};

template <class T, class Formula>
struct ScalarWriter {
  KOKKOS_FUNCTION void operator()(int /*index*/) const { *to = static_cast<T>(formula.compute()); }
  T* to;
  Formula formula;
};

}  // namespace detail

/// One number in device memory, which a graph does not freeze. A kernel reads it as a T. A copy
/// shares the number, as a copy of a View does. An assignment writes the number, in the order of
/// the Scalar's instance and without a wait. Order any other instance that uses it yourself.
///
/// Arithmetic on Scalars gives a formula, which has their values at the time that it is used. It
/// must not outlive them.
template <detail::Number T = double, Backend B = DefaultBackend>
class Scalar {
  using Exec = typename B::execution_space;
  using Storage = Kokkos::View<T, MemorySpace<B>>;

 public:
  using value_type = T;
  using memory_space = typename MemorySpace<B>::kokkos_space;
  using is_tether_scalar = void;

  /// Zero, on Kokkos's default instance. On the host, its work runs on the caller.
  Scalar() : Scalar(T()) {}
  explicit Scalar(T value) : Scalar(Exec(), value) {}
  explicit Scalar(const Instance<B>& instance, T value = T()) : Scalar(instance.space(), value) {}
  /// A new number, on the instance of the formula's first Scalar.
  template <std::derived_from<detail::FormulaBase> Formula>
  Scalar(const Formula& formula) : Scalar(formula.first().m_exec, formula) {}

  Scalar(const Scalar&) = default;
  ~Scalar() = default;

  /// A move passes the number itself on, so that std::swap and containers work as for Views. The
  /// next assignment gives the old Scalar a new number.
  Scalar(Scalar&& other) noexcept
      : m_exec(other.m_exec),  // NOLINT(performance-move-constructor-init): both need it
        m_number(std::exchange(other.m_number, {})),
        m_is_checked(other.m_is_checked) {}
  Scalar& operator=(Scalar&& other) noexcept {
    m_exec = other.m_exec;
    m_number = std::exchange(other.m_number, {});
    m_is_checked = other.m_is_checked;
    return *this;
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it then writes the same value
  Scalar& operator=(const Scalar& other) {
    write(other);
    return *this;
  }
  template <class Value>
    requires detail::Number<Value> || detail::OnDevice<Value>
  Scalar& operator=(const Value& value) {
    write(value);
    return *this;
  }
  template <class Value>
  Scalar& operator+=(const Value& value) {
    return *this = *this + value;
  }
  template <class Value>
  Scalar& operator-=(const Value& value) {
    return *this = *this - value;
  }
  template <class Value>
  Scalar& operator*=(const Value& value) {
    return *this = *this * value;
  }
  template <class Value>
  Scalar& operator/=(const Value& value) {
    return *this = *this / value;
  }

  /// In a kernel, reads the number. Anywhere else, calls get().
  KOKKOS_FUNCTION operator T() const { return detail::value_of(detail::Term<Scalar>::of(*this)); }

  /// The number as a View of rank 0, such as for the result of parallel_reduce.
  Kokkos::View<T, memory_space> view() const { return m_number; }
  /// One of Kokkos's reducers that writes the number, as in `reducer<Kokkos::Min>()`.
  template <template <class, class> class Reducer>
  Reducer<T, memory_space> reducer() const {
    return Reducer<T, memory_space>(view());
  }

  /// Waits for the instance's work, and returns the number. Throws CaptureRefused in a capture,
  /// and Error if this Scalar has been moved from.
  T get() const {
    if (m_number.data() == nullptr) detail::fail_empty("tether::Scalar::get");
    detail::before_scalar_read();
    T value{};
    detail::run_outside_graph([&] {
      if constexpr (std::same_as<B, Host>) {
        if (m_exec.impl_queue() != nullptr) m_exec.fence("tether::Scalar::get");
        value = *m_number.data();
      } else {
        // No kernel may do this. The conversion to T calls get() only in its host code, and nvcc
        // would then leave that kernel out of the program.
        const Kokkos::View<T, PinnedSpace<B>> result(
            Kokkos::view_alloc(m_exec, Kokkos::WithoutInitializing, "tether::Scalar::get"));
        Kokkos::deep_copy(m_exec, result, m_number);
        m_exec.fence("tether::Scalar::get");
        value = *result.data();
      }
    });
    return value;
  }

 private:
  template <detail::Number, Backend>
  friend class Scalar;
  friend struct detail::Term<Scalar>;

  template <class Value>
  Scalar(const Exec& exec, const Value& value) : m_exec(exec) {
    if constexpr (std::same_as<B, Host>)
      m_is_checked = detail::checks_scalar_reads(exec.impl_queue());
    write(value);
  }

  template <class Value>
  void write(const Value& value) {
    if (m_number.data() == nullptr)
      m_number = Storage(Kokkos::view_alloc(m_exec, Kokkos::WithoutInitializing, "tether::Scalar"));
    const detail::ScalarWriter<T, detail::TermOf<Value>> writer{m_number.data(),
                                                                detail::Term<Value>::of(value)};
    Kokkos::parallel_for("tether::Scalar", Kokkos::RangePolicy<Exec>(m_exec, 0, 1), writer);
  }

  Exec m_exec;
  Storage m_number;
  std::conditional_t<std::same_as<B, Host>, detail::CheckFlag, bool> m_is_checked = false;
};

template <std::derived_from<detail::FormulaBase> Formula>
Scalar(const Formula& formula) -> Scalar<typename Formula::value_type>;

}  // namespace tether

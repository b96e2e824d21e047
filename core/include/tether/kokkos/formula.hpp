// SPDX-License-Identifier: Apache-2.0
// Arithmetic on Scalars. An operator only builds a formula, which is computed where it is used: in
// a kernel, in the kernel of an assignment to a Scalar, or on the host.
#pragma once

#include <cmath>
#include <concepts>
#include <tether/kokkos/version.hpp>
#include <type_traits>

namespace tether {
namespace detail {

/// A formula has `compute()`, and `first()` for the first Scalar in it. If it `needs_check()`, host
/// code must call `check()` before `compute()`.
struct FormulaBase {};

/// Its `of` turns a number, a Scalar or a formula into a part of a formula.
template <class T>
struct Term;

template <class T>
concept Number = std::is_arithmetic_v<T>;
/// A Scalar or a formula.
template <class T>
concept OnDevice = std::derived_from<T, FormulaBase> || requires { typename T::is_tether_scalar; };
template <class L, class R>
concept Operands = (OnDevice<L> && (OnDevice<R> || Number<R>)) || (Number<L> && OnDevice<R>);

template <class T>
struct Constant {
  KOKKOS_FUNCTION T compute() const { return value; }
  static bool needs_check() { return false; }
  static void check() {}
  T value;
};

template <Number T>
struct Term<T> {
  KOKKOS_FUNCTION static Constant<T> of(T value) { return {value}; }
};

template <std::derived_from<FormulaBase> T>
struct Term<T> {
  KOKKOS_FUNCTION static T of(const T& formula) { return formula; }
};

template <class T>
using TermOf = decltype(Term<T>::of(std::declval<const T&>()));

/// With one test for the whole formula, and little code behind it, a CPU's compiler can move that
/// test out of a kernel's loop, and then use vector instructions.
template <class Formula>
KOKKOS_FUNCTION auto value_of(const Formula& formula) {
#if KOKKOS_VERSION >= 40000
  KOKKOS_IF_ON_HOST((if (formula.needs_check()) formula.check();))
#else
  if (formula.needs_check()) formula.check();
#endif
  return formula.compute();
}

template <class Operation, class Argument>
struct Unary : FormulaBase {
  using value_type = decltype(Operation::apply(std::declval<Argument>().compute()));

  KOKKOS_FUNCTION value_type compute() const { return Operation::apply(argument.compute()); }
  KOKKOS_FUNCTION operator value_type() const { return detail::value_of(*this); }
  const auto& first() const { return argument.first(); }
  bool needs_check() const { return argument.needs_check(); }
  void check() const { argument.check(); }

  Argument argument;
};

template <class Operation, class Left, class Right>
struct Binary : FormulaBase {
  using value_type =
      decltype(Operation::apply(std::declval<Left>().compute(), std::declval<Right>().compute()));

  KOKKOS_FUNCTION value_type compute() const {
    return Operation::apply(left.compute(), right.compute());
  }
  KOKKOS_FUNCTION operator value_type() const { return detail::value_of(*this); }
  const auto& first() const {
    if constexpr (std::derived_from<Left, FormulaBase>) {
      return left.first();
    } else {
      return right.first();
    }
  }
  /// A sum, since `||` would be two tests.
  bool needs_check() const { return left.needs_check() + right.needs_check() != 0; }
  void check() const {
    left.check();
    right.check();
  }

  Left left;
  Right right;
};

}  // namespace detail

// `result` is an expression in the numbers a and b.
#define TETHER_UNARY(function, Name, result)                                            \
  namespace detail {                                                                    \
  struct Name {                                                                         \
    template <class A>                                                                  \
    KOKKOS_FUNCTION static auto apply(A a) {                                            \
      return result;                                                                    \
    }                                                                                   \
  };                                                                                    \
  }                                                                                     \
  template <detail::OnDevice A>                                                         \
  KOKKOS_FUNCTION detail::Unary<detail::Name, detail::TermOf<A>> function(const A& a) { \
    return {{}, detail::Term<A>::of(a)};                                                \
  }

#define TETHER_BINARY(function, Name, result)                                                  \
  namespace detail {                                                                           \
  struct Name {                                                                                \
    template <class A, class B>                                                                \
    KOKKOS_FUNCTION static auto apply(A a, B b) {                                              \
      return result;                                                                           \
    }                                                                                          \
  };                                                                                           \
  }                                                                                            \
  template <class A, class B>                                                                  \
    requires detail::Operands<A, B>                                                            \
  KOKKOS_FUNCTION detail::Binary<detail::Name, detail::TermOf<A>, detail::TermOf<B>> function( \
      const A& a, const B& b) {                                                                \
    return {{}, detail::Term<A>::of(a), detail::Term<B>::of(b)};                               \
  }

// clang-format off
TETHER_BINARY(operator+, Add, a + b)
TETHER_BINARY(operator-, Subtract, a - b)
TETHER_BINARY(operator*, Multiply, a * b)
TETHER_BINARY(operator/, Divide, a / b)
TETHER_BINARY(min, Minimum, b < a ? b : a)
TETHER_BINARY(max, Maximum, a < b ? b : a)
TETHER_BINARY(pow, Power, std::pow(a, b))
TETHER_UNARY(operator-, Negate, -a)
TETHER_UNARY(abs, Absolute, a < A() ? -a : a)
TETHER_UNARY(sqrt, SquareRoot, std::sqrt(a))
TETHER_UNARY(exp, Exponential, std::exp(a))
TETHER_UNARY(log, Logarithm, std::log(a))
TETHER_UNARY(sin, Sine, std::sin(a))
TETHER_UNARY(cos, Cosine, std::cos(a))
// clang-format on

#undef TETHER_UNARY
#undef TETHER_BINARY

}  // namespace tether

// SPDX-License-Identifier: Apache-2.0
#include "replay/explain/words.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <tether/error.hpp>

namespace tether::detail {
namespace {

bool is_mapped(std::uint64_t address) {
  static const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return address >= page && msync(reinterpret_cast<void*>(address / page * page), 1, MS_ASYNC) == 0;
}

/// The bits of an integer read as an absurdly small or large floating-point number.
template <class Real>
bool is_plausible(Real value) {
  const double limit = sizeof(Real) == sizeof(double) ? 1e100 : 1e30;
  return value == 0 || (std::abs(value) > 1 / limit && std::abs(value) < limit);
}

template <class Number>
std::string shortest(Number value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

template <class Number>
std::string from_to(Number before, Number after) {
  return "a value from " + shortest(before) + " to " + shortest(after);
}

bool are_doubles(std::uint64_t before, std::uint64_t after) {
  return is_plausible(std::bit_cast<double>(before)) && is_plausible(std::bit_cast<double>(after));
}

std::string change_of_number(std::uint64_t before, std::uint64_t after) {
  if (are_doubles(before, after))
    return from_to(std::bit_cast<double>(before), std::bit_cast<double>(after));
  const auto old_halves = std::bit_cast<std::array<std::int32_t, 2>>(before);
  const auto new_halves = std::bit_cast<std::array<std::int32_t, 2>>(after);
  const std::size_t half = old_halves[0] != new_halves[0] ? 0 : 1;
  const auto old_real = std::bit_cast<float>(old_halves[half]);
  const auto new_real = std::bit_cast<float>(new_halves[half]);
  return is_plausible(old_real) && is_plausible(new_real)
             ? from_to(old_real, new_real)
             : from_to(old_halves[half], new_halves[half]);
}

}  // namespace

Word classify(std::uint64_t bits, const ViewFinder& find_view) {
  if (const std::optional<Allocations::Found> found = find_view(bits))
    return {bits, Word::view, found->label};
  return {bits, is_mapped(bits) ? Word::other_address : Word::number, {}};
}

std::optional<std::string> describe_change(const Word& before, const Word& after) {
  // A word that changes its kind is padding, with whatever was there before.
  if (before.bits == after.bits || before.kind != after.kind || before.kind == Word::other_address)
    return std::nullopt;
  if (before.kind == Word::number) return change_of_number(before.bits, after.bits);
  if (before.label == after.label) return "the address of a View " + quote(before.label);
  return "a View from " + quote(before.label) + " to " + quote(after.label);
}

bool may_be_padding(const Word& before, const Word& after) {
  if (before.kind != Word::number || are_doubles(before.bits, after.bits)) return false;
  const auto old_halves = std::bit_cast<std::array<std::int32_t, 2>>(before.bits);
  const auto new_halves = std::bit_cast<std::array<std::int32_t, 2>>(after.bits);
  const auto is_same_or_cleared = [](std::int32_t old, std::int32_t now) {
    return now == old || now == 0;
  };
  return std::ranges::equal(old_halves, new_halves, is_same_or_cleared);
}

}  // namespace tether::detail

// SPDX-License-Identifier: Apache-2.0
// Tells what an 8-byte word of a functor or of host memory stands for, without knowing its type.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "replay/allocations.hpp"

namespace tether::detail {

struct Word {
  enum Kind : std::uint8_t {
    number,
    /// It points into a View or a workspace of the program's.
    view,
    /// Any other address, such as a temporary's. These differ between correct launches.
    other_address
  };

  std::uint64_t bits = 0;
  Kind kind = number;
  std::string label;
};

/// Finds the allocation of the program's that contains an address, unless it is a temporary.
using ViewFinder = std::function<std::optional<Allocations::Found>(std::uintptr_t)>;

Word classify(std::uint64_t bits, const ViewFinder& find_view);
/// Such as "a value from 0.1 to 0.2". Nothing if the two do not differ in a way that matters.
std::optional<std::string> describe_change(const Word& before, const Word& after);
/// Whether an integer or a float has become zero, and nothing else has changed. A GPU kernel's
/// padding does that: explain clears the stack, but the first launch's set-up calls write to it.
bool may_be_padding(const Word& before, const Word& after);

}  // namespace tether::detail

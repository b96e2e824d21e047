// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backend.hpp"

namespace tether::sim {

/// One thing that a user does. The numbers choose among whatever exists by then, so that any
/// sequence is valid, also with steps left out.
struct Step {
  std::uint16_t action = 0;
  std::uint16_t a = 0;
  std::uint16_t b = 0;
  std::uint16_t c = 0;
};
using Sequence = std::vector<Step>;

struct Trial {
  Machine::Mode mode;
  long failing_call = -1;
  bool sticky = false;
};

struct Outcome {
  std::string violation;  ///< Empty if every rule held.
  long calls = 0;
  std::string failed_call;
  std::string failed_action;
};

Sequence generate(std::uint64_t seed);
/// Plays the steps through the public API, drops everything, finalizes and checks for leaks.
Outcome play(const Sequence& sequence, const Trial& trial);
/// Leaves out steps while the sequence still fails, and prints the rest.
std::string shrink(Sequence sequence, const Trial& trial);

}  // namespace tether::sim

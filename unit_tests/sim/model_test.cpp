// SPDX-License-Identifier: Apache-2.0
#include "model.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

namespace tether::sim {
namespace {

/// MODEL_SCALE multiplies the number of sequences, for long runs.
std::uint64_t scaled(std::uint64_t count) {
  const char* scale = std::getenv("MODEL_SCALE");
  return count * (scale == nullptr ? 1 : std::stoull(scale));
}

void search(Machine::Mode mode, std::uint64_t sequences) {
  for (std::uint64_t seed = 0; seed < scaled(sequences); ++seed) {
    const Sequence sequence = generate(seed);
    const Trial trial{.mode = mode};
    ASSERT_EQ(play(sequence, trial).violation, "") << "seed " << seed << shrink(sequence, trial);
  }
}

TEST(Model, HoldsAsOnNvidia) { search({}, 3000); }
TEST(Model, HoldsAsOnAmd) { search({.amd = true}, 1800); }
TEST(Model, HoldsWithTheMarkThread) { search({.amd = true, .thread_marks = true}, 200); }

/// Makes each driver call of some sequences fail in turn, and returns the calls that did.
std::set<std::string> inject(Machine::Mode mode, bool sticky, std::uint64_t sequences) {
  std::set<std::string> calls;
  std::set<std::pair<std::string, std::string>> pairs;
  for (std::uint64_t seed = 0; seed < scaled(sequences); ++seed) {
    const Sequence sequence = generate(seed);
    const long count = play(sequence, {.mode = mode}).calls;
    for (long call = 0; call < count; ++call) {
      const Trial trial{mode, call, sticky};
      const Outcome outcome = play(sequence, trial);
      EXPECT_EQ(outcome.violation, "") << "seed " << seed << ", call " << call << ": "
                                       << outcome.failed_call << " in " << outcome.failed_action;
      if (!outcome.violation.empty()) return calls;
      if (outcome.failed_call.empty()) continue;
      calls.insert(outcome.failed_call);
      pairs.emplace(outcome.failed_call, outcome.failed_action);
    }
  }
  std::cout << calls.size() << " calls failed, in " << pairs.size() << " pairs with an action\n";
  return calls;
}

TEST(Faults, AreNamedLeakNothingAndLeaveTetherWorking) {
  EXPECT_EQ(inject({}, false, 32).size(), 33U) << "the sequences no longer reach every call";
  inject({.amd = true}, false, 6);
  inject({.amd = true, .thread_marks = true}, false, 2);
}

TEST(Faults, ThatStickStillLetFinalizeEnd) {
  EXPECT_FALSE(inject({}, true, 6).empty());
  EXPECT_FALSE(inject({.amd = true, .thread_marks = true}, true, 2).empty());
}

}  // namespace
}  // namespace tether::sim

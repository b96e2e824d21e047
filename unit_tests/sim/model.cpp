// SPDX-License-Identifier: Apache-2.0
#include "model.hpp"

#include <algorithm>
#include <random>
#include <sstream>

#include "../support/sandbox.hpp"
#include "base/settings.hpp"
#include "user.hpp"

namespace tether::sim {
namespace {

/// Errors that the contract allows for what the user does.
bool expected(const std::string& error) {
  if (error.find("an injected fault") != std::string::npos) return false;
  return error.find("out of memory") != std::string::npos ||
         error.find("capture") != std::string::npos;
}

void play_steps(const Sequence& sequence, const Trial& trial, Machine& machine, Outcome& outcome) {
  test::Sandbox sandbox(detail::Settings{});
  sandbox.delete_registry_at_end();
  // Pushed first, so that each runs last in its phase.
  for (const Phase phase : {Phase::instances, Phase::workspaces, Phase::streams}) {
    push_finalize_hook(phase, [&] { ++machine.hooks_done; });
  }
  std::vector<std::string> errors;
  const auto attempt = [&](const char* action, const std::function<void()>& call) {
    const std::string error = test::error_of(call);
    if (error != "no error" && !expected(error)) errors.push_back(error);
    const std::lock_guard lock(machine.mutex);
    if (outcome.failed_action.empty() && !Ledger::current.failed.empty()) {
      outcome.failed_action = action;
    }
  };

  User user(machine);
  for (const Step& step : sequence) {
    attempt(User::actions()[step.action].name, [&] { user.perform(step); });
  }
  if (!outcome.failed_action.empty() && !trial.sticky) {
    const std::string error = test::error_of([&] { user.smoke_test(); });
    if (error != "no error" && !expected(error)) machine.violate("after the fault: " + error);
  }
  attempt("finalize", [&] { user.finish(sequence.size() % 2 == 0); });
  sandbox.finalize();
  if (Ledger::current.spaces != 0) machine.violate("a Kokkos object outlived Kokkos");

  std::ranges::copy(sandbox.take_errors(), std::back_inserter(errors));
  const std::string& failed = Ledger::current.failed;
  if (failed.empty() && !errors.empty()) machine.violate("an unexpected error: " + errors[0]);
  if (!failed.empty() && (errors.empty() || (!trial.sticky && errors.size() > 1) ||
                          std::ranges::none_of(errors, [&](const std::string& error) {
                            return error.find(failed) != std::string::npos;
                          }))) {
    machine.violate("the fault in " + failed + " was not named once");
  }
}

}  // namespace

Sequence generate(std::uint64_t seed) {
  static const std::vector<std::uint16_t> weighted = [] {
    std::vector<std::uint16_t> actions;
    for (std::size_t i = 0; i < User::actions().size(); ++i) {
      actions.insert(actions.end(), User::actions()[i].weight, static_cast<std::uint16_t>(i));
    }
    return actions;
  }();
  std::mt19937_64 random(seed);
  const auto number = [&] { return static_cast<std::uint16_t>(random() % 5040); };
  Sequence sequence(20 + (random() % 100));
  for (Step& step : sequence) {
    step = {weighted[random() % weighted.size()], number(), number(), number()};
  }
  return sequence;
}

Outcome play(const Sequence& sequence, const Trial& trial) {
  Machine machine(trial.mode);
  Ledger::current = {};
  Ledger::current.failing_call = trial.failing_call;
  Ledger::current.sticky = trial.sticky;
  Outcome outcome;
  play_steps(sequence, trial, machine, outcome);
  Machine::caller = {};
  outcome.violation = machine.first_violation;
  outcome.calls = Ledger::current.calls;
  outcome.failed_call = Ledger::current.failed;
  return outcome;
}

std::string shrink(Sequence sequence, const Trial& trial) {
  for (std::size_t before = 0; before != sequence.size();) {
    before = sequence.size();
    for (std::size_t i = sequence.size(); i-- > 0;) {
      Sequence shorter = sequence;
      shorter.erase(shorter.begin() + static_cast<long>(i));
      if (!play(shorter, trial).violation.empty()) sequence = shorter;
    }
  }
  std::ostringstream out;
  for (const Step& step : sequence) {
    out << "\n  " << User::actions()[step.action].name << ' ' << step.a << ' ' << step.b << ' '
        << step.c;
  }
  return out.str() + "\n  => " + play(sequence, trial).violation;
}

}  // namespace tether::sim

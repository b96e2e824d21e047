// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <tether/finalize.hpp>

namespace tether::detail {

/// The user's finalize hooks.
class Hooks {
 public:
  HookId push(Phase phase, std::function<void()> hook);
  bool cancel(HookId id);
  /// Runs the hooks of `phase`, also those pushed meanwhile, and then refuses more.
  void run(Phase phase);

 private:
  using List = std::map<HookId, std::function<void()>>;

  std::mutex m_mutex;
  std::array<List, 3> m_lists;
  std::size_t m_phases_over = 0;
  std::uint64_t m_last_id = 0;
};

}  // namespace tether::detail

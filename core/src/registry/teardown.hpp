// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <tether/detail/object.hpp>

#include "registry/reports.hpp"

namespace tether::detail {

/// The steps of finalize on one back end, in order. Collection has stopped, so no object is
/// deleted before the last step, whatever other threads drop.
class Teardown {
 public:
  Teardown(Runtime& runtime, HeldList& held) noexcept : m_runtime(runtime), m_held(held) {}

  void wait();
  void kept_objects();
  void instances();
  void resources();
  void memory();
  void streams();

 private:
  void retire_all(Kind kind);
  bool drop_attachments(bool of_held_blocks);

  Runtime& m_runtime;
  HeldList& m_held;
};

}  // namespace tether::detail

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <tether/detail/searched_payload.hpp>
#include <utility>

namespace tether::host {
class Queue;
}

namespace tether::detail {

/// Made and destroyed on a user's thread, and run on a queue's worker.
struct HostTask : SearchedPayload {
  virtual void run() = 0;
  /// For a graph, whose instance may have moved to another queue since the capture.
  virtual void run_on(host::Queue* /*queue*/) { run(); }
  /// True for a kernel, which a thread that waits for the queue may run in place of the worker. A
  /// callback never runs on such a thread.
  virtual bool is_kernel() const noexcept { return false; }
  /// The task's arguments, in which a graph looks for addresses.
  virtual std::span<const std::byte> bytes() const noexcept = 0;
};

template <class Function>
std::unique_ptr<HostTask> make_task(Function function, bool kernel = false) {
  struct Task final : HostTask {
    Task(Function&& call, bool kernel) : m_call(std::move(call)), m_kernel(kernel) {}
    bool is_kernel() const noexcept override { return m_kernel; }
    void run() override { m_call(); }
    std::span<const std::byte> bytes() const noexcept override {
      return std::as_bytes(std::span(&m_call, 1));
    }

    Function m_call;
    bool m_kernel;
  };
  return std::make_unique<Task>(std::move(function), kernel);
}

}  // namespace tether::detail

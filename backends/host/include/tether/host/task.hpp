#pragma once

#include <memory>
#include <tether/detail/payload.hpp>
#include <utility>

namespace tether::detail {

/// Made and destroyed on a user's thread, and run on a queue's worker.
struct HostTask : Payload {
  virtual void run() = 0;
};

template <class Function>
std::unique_ptr<HostTask> make_task(Function function) {
  struct Task final : HostTask {
    explicit Task(Function&& call) : m_call(std::move(call)) {}
    void run() override { m_call(); }

    Function m_call;
  };
  return std::make_unique<Task>(std::move(function));
}

}  // namespace tether::detail

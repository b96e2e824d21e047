// SPDX-License-Identifier: Apache-2.0
#include "sandbox.hpp"

#include <chrono>
#include <latch>
#include <tether/collect.hpp>
#include <thread>
#include <utility>

#include "registry/registry.hpp"

namespace tether::test {

namespace {

auto* const g_kept = new std::vector<detail::Registry*>;  // so that leak checkers reach them

}  // namespace

Sandbox::Sandbox() : Sandbox(new detail::Registry) {}

Sandbox::Sandbox(const detail::Settings& settings) : Sandbox(new detail::Registry(settings)) {}

Sandbox::Sandbox(detail::Registry* registry) : m_registry(registry) {
  detail::Registry::set_current(registry);
  m_previous = set_error_handler([this](const Error& error) {
    const std::lock_guard lock(m_mutex);
    m_errors.emplace_back(error.what());
  });
}

Sandbox::~Sandbox() {
  finalize();
  set_error_handler(m_previous);
  detail::Registry::set_current(nullptr);
  if (m_delete) {
    delete m_registry;
  } else {
    g_kept->push_back(m_registry);
  }
}

void Sandbox::finalize() { m_registry->finalize_with_kokkos(); }

std::vector<std::string> Sandbox::take_errors() {
  const std::lock_guard lock(m_mutex);
  return std::exchange(m_errors, {});
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

bool collect_until(const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  do {
    collect();
    if (done()) return true;
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

void on_threads(int count, const std::function<void(int)>& body) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      body(index);
    });
  }
}

}  // namespace tether::test

#include "capture_gate.hpp"

#include <chrono>
#include <thread>

namespace tether::detail {
namespace {

// User code in a passage may make a guard or call finalize, and must not wait for itself.
thread_local std::uint64_t t_passages = 0;

}  // namespace

CaptureGate::Passage::Passage(CaptureGate& gate) noexcept {
  std::uint64_t state = gate.m_state.load();
  do {
    if (state >= one_guard) return;
  } while (!gate.m_state.compare_exchange_weak(state, state + 1));
  m_gate = &gate;
  ++t_passages;
}

CaptureGate::Passage::~Passage() {
  if (m_gate == nullptr) return;
  --t_passages;
  m_gate->m_state.fetch_sub(1);
}

void CaptureGate::close() noexcept {
  // A passage may wait for another, on the mark thread, so the gate stays open until all end.
  while (true) {
    std::uint64_t state = m_state.load();
    if (state % one_guard > t_passages) {
      pause();
    } else if (m_state.compare_exchange_weak(state, state + one_guard)) {
      return;
    }
  }
}

void CaptureGate::pause() noexcept { std::this_thread::sleep_for(std::chrono::microseconds(20)); }

}  // namespace tether::detail

#include "drop_in.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "memory/pool_state.hpp"
#include "runtime/registry.hpp"
#include "runtime/runtime.hpp"

namespace tether::detail {
namespace {

/// Vendors promise 256 bytes but give this, and programs may have come to rely on it.
constexpr std::size_t alignment = 512;

/// An error that Tether meets on the program's behalf comes out of the program's own next call.
template <class F>
bool quietly(const F& function) noexcept {
  try {
    function();
    return true;
  } catch (...) {
    return false;
  }
}

template <class F>
void for_each_default_pool(Runtime& runtime, const F& visit) {
  for (const Ref<PoolState>& pool : runtime.memory.pools()) {
    if (pool->is_default()) visit(*pool);
  }
}

}  // namespace

DropIn::DropIn(DriverFactory factory) noexcept
    : m_factory(factory), m_registry(Registry::current()) {}

Runtime* DropIn::start() noexcept {
  if (Runtime* runtime = m_runtime.load(std::memory_order_acquire)) return runtime;
  std::call_once(m_started, [&] {
    const DirectCalls direct;  // the error handler may allocate
    bool on = false;
    run_or_report("the drop-in is off",
                  [&] { on = m_registry.settings().drop_in != DropInMode::off; });
    // Without a card, the vendor's own call says so.
    if (on) quietly([&] { m_runtime = &m_registry.runtime(m_factory); });
  });
  return m_runtime;
}

Runtime* DropIn::running() const noexcept {
  if (m_forked || m_lost || !m_registry.process().collecting) return nullptr;
  return m_runtime.load(std::memory_order_acquire);
}

void DropIn::count_passed_on() noexcept {
  if (!DirectCalls::active()) ++m_passed_on;
}

DropIn::Outcome DropIn::allocate(void** data, std::size_t bytes, MemoryKind kind) noexcept {
  if (DirectCalls::active() || m_forked) return Outcome::pass_on;
  Outcome outcome = Outcome::pass_on;
  const bool serves =
      m_serving && data != nullptr && bytes != 0 && bytes <= largest_request && start() != nullptr;
  for (bool again = serves; again;
       again = outcome == Outcome::out_of_memory && outlast_captures()) {
    // Finalize waits for passages, and this caller knows nothing of it.
    const CaptureGate::Passage passage(m_registry.gate());
    outcome = Outcome::pass_on;
    if (Runtime* runtime = running()) quietly([&] { outcome = take(*runtime, data, bytes, kind); });
    if (passage) break;
  }
  if (outcome == Outcome::pass_on) count_passed_on();
  return outcome;
}

/// Nothing is collected during another thread's capture. Says whether those have ended in time.
bool DropIn::outlast_captures() noexcept {
  if (!captured_by_this_thread().empty()) return false;
  const Clock::time_point deadline = Clock::now() + tuning::longest_turn;
  do {
    CaptureGate::pause();
  } while (m_registry.gate().closed() && Clock::now() < deadline);
  return !m_registry.gate().closed();
}

DropIn::Outcome DropIn::take(Runtime& runtime, void** data, std::size_t bytes, MemoryKind kind) {
  Driver& driver = runtime.devices.driver;
  if (!driver.enter_context()) return Outcome::pass_on;
  const int current = driver.traits().device_count == 1 ? 0 : driver.current_device();
  Ref<PoolState> holder;
  PoolState& pool =
      runtime.memory.default_pools.get(runtime.devices.use_device(current, ""), kind, holder);
  if (pool.caches()) bytes = (bytes + alignment - 1) / alignment * alignment;
  try {
    Ref<Block> block = pool.allocate({.bytes = bytes, .label = "the drop-in"}, "");
    block->outlives_finalize.store(true, std::memory_order_relaxed);
    *data = block->data();
    m_blocks.insert(*data, std::move(block));
  } catch (const OutOfMemory&) {
    return Outcome::out_of_memory;
  }
  if (runtime.memory.settings.stats || m_served == 0) ++m_served;
  return Outcome::done;
}

void DropIn::fence_if_asked(const std::function<void()>& fence) noexcept {
  const Runtime* runtime = running();
  if (runtime == nullptr || runtime->memory.settings.drop_in != DropInMode::fence ||
      DirectCalls::active())
    return;
  if (const CaptureGate::Passage passage(m_registry.gate()); passage) fence();
}

DropIn::Outcome DropIn::free(void* data, Frees frees) noexcept {
  if (data == nullptr || m_forked || m_runtime.load() == nullptr) return Outcome::pass_on;
  const CaptureGate::Passage passage(m_registry.gate());
  Runtime* runtime = running();
  Ref<Block> block = m_blocks.extract(data);
  if (!block) {
    // The vendor would take a second free of a slab's first block for a free of the slab.
    bool pooled = false;
    if (runtime == nullptr || DirectCalls::active()) return Outcome::pass_on;
    for_each_default_pool(*runtime,
                          [&](PoolState& pool) { pooled = pooled || pool.arena().contains(data); });
    return pooled ? Outcome::invalid : Outcome::pass_on;
  }
  const bool pinned = block->pool().memory_kind() == MemoryKind::pinned;
  if (frees != Frees::any && pinned != (frees == Frees::pinned)) {
    m_blocks.insert(data, std::move(block));
    return Outcome::invalid;
  }
  if (runtime != nullptr) quietly([&] { drop(*runtime, std::move(block)); });
  return Outcome::done;
}

void DropIn::drop(Runtime& runtime, Ref<Block> block) {
  DeviceContext& devices = runtime.devices;
  // A stock free would wait for the current device, which may not be the memory's.
  const int device =
      devices.driver.traits().device_count == 1 ? 0 : devices.driver.current_device();
  devices.marks.use_device(device);
  for (void* stream : captured_by_this_thread()) {
    const bool given = run_or_report("memory that is freed during a capture stays allocated", [&] {
      devices.give_to_graph(*block, stream, device, "the drop-in");
    });
    if (!given) block->retain();
  }
  PoolState& pool = block->pool();
  const bool large = pool.may_cache_too_much();
  const Ref<PoolState> held = large ? Ref(pool) : Ref<PoolState>{};
  block = {};
  if (m_exiting && !runtime.memory.settings.caching) return runtime.release_unused();
  // The program may never call again, and other allocators need the memory.
  if (!large || !pool.has_dropped_too_much() || runtime.devices.guarded()) return;
  Wait(runtime.devices, runtime.memory.collector, "Tether::return_slabs").all_work();
  pool.return_excess(true);
}

std::size_t DropIn::unused_bytes() noexcept {
  std::size_t bytes = 0;
  Runtime* runtime = running();
  if (runtime == nullptr || DirectCalls::active()) return 0;
  quietly([&] {
    const int device = runtime->devices.driver.current_device();
    for_each_default_pool(*runtime, [&](PoolState& pool) {
      if (pool.device() == device && pool.memory_kind() == MemoryKind::device)
        bytes += pool.returnable_bytes();
    });
  });
  return bytes;
}

bool DropIn::make_room() noexcept {
  Runtime* runtime = running();
  return runtime != nullptr && unused_bytes() != 0 && quietly([&] { runtime->release_unused(); });
}

bool DropIn::may_export(const void* data) noexcept {
  if (m_forked) return true;
  bool inside_slab = false;
  m_blocks.erase_if([&](const Ref<Block>& block) {
    const auto offset =
        reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(block->data());
    inside_slab = inside_slab || (offset < block->size() && !block->starts_slab());
    return false;
  });
  if (!inside_slab) return true;
  return run_or_report("exporting memory", [] {
    fail("the drop-in",
         "this allocation shares a slab with others, so an IPC handle would name the wrong bytes. "
         "Those up to 512 KB often do, and larger ones when memory is tight. Set "
         "TETHER_DROP_IN=off");
  });
}

void DropIn::begin_capture(void* stream, bool per_thread) noexcept {
  if (m_forked) return;
  m_registry.gate().close();
  const std::lock_guard lock(m_mutex);
  m_captures.push_back({stream, std::this_thread::get_id(), per_thread});
  m_capture_count = m_captures.size();
}

void DropIn::end_capture(void* stream) noexcept {
  if (m_forked || !has_captures()) return;
  const std::lock_guard lock(m_mutex);
  const auto found =
      std::find_if(m_captures.rbegin(), m_captures.rend(), [&](const Capture& capture) {
        return capture.stream == stream &&
               (!capture.per_thread || capture.thread == std::this_thread::get_id());
      });
  if (found == m_captures.rend()) return;
  m_captures.erase(std::next(found).base());
  m_capture_count = m_captures.size();
  m_registry.gate().reopen();
}

std::vector<void*> DropIn::captured_by_this_thread() noexcept {
  std::vector<void*> streams;
  if (!has_captures()) return streams;
  const std::lock_guard lock(m_mutex);
  for (const Capture& capture : m_captures) {
    if (capture.thread == std::this_thread::get_id()) streams.push_back(capture.stream);
  }
  return streams;
}

void DropIn::before_reset() noexcept {
  Runtime* runtime = m_forked ? nullptr : m_runtime.load();
  if (runtime == nullptr) return;
  int device = 0;
  quietly([&] { device = runtime->devices.driver.current_device(); });
  m_blocks.erase_if([&](const Ref<Block>& block) { return block->device() == device; });
  if (running() == nullptr) return;
  bool emptied = quietly([&] {
    runtime->memory.default_pools.release(device);
    runtime->release_unused();
  });
  for (const Ref<PoolState>& pool : runtime->memory.pools())
    emptied = emptied && pool->device() != device;
  if (emptied) return;
  m_lost = true;
  run_or_report("the drop-in is off from here", [] {
    fail("a device reset", "the device had a fault, or Tether's own handles are alive");
  });
}

void DropIn::at_exit() noexcept {
  m_serving = false;
  m_exiting = true;
  Runtime* runtime = running();
  // A leak checker would count what is pending.
  if (runtime != nullptr && !runtime->memory.settings.caching)
    quietly([&] { runtime->release_unused(); });
}

}  // namespace tether::detail

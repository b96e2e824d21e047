#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <tether/detail/chain.hpp>

#include "device/marks.hpp"

namespace tether::detail {

/// When a collection closes the open batch. A mark costs more the more streams are busy.
enum class Close : std::uint8_t {
  if_ripe,  ///< Enough memory has been dropped to be worth a mark.
  if_idle,  ///< Also when no mark is outstanding.
  if_any,   ///< Whenever the batch holds something.
  always
};

/// Holds dropped objects until their work has finished, and then disposes of them.
/// Marks are numbered by epoch. Nothing is collected while the capture gate is closed.
class Collector {
 public:
  /// The pressure at which the open batch is ripe.
  static constexpr std::size_t ripe_pressure = 64;

  Collector(Driver& driver, Events& events, Marks& marks, CaptureGate& gate) noexcept
      : m_driver(driver), m_events(events), m_marks(marks), m_gate(gate) {}

  /// All that a drop does. After finalize it deletes the shell instead.
  void enqueue(Object* object) noexcept {
    if (!m_inbox.push(object)) delete object;
  }
  void add_pressure(std::size_t amount) noexcept {
    m_pressure.fetch_add(amount, std::memory_order_relaxed);
  }
  bool ripe() const noexcept { return m_pressure.load(std::memory_order_relaxed) >= ripe_pressure; }

  /// The mark with this number will cover all work submitted so far.
  std::uint64_t next_epoch() const noexcept { return m_next_epoch.load(); }
  std::uint64_t finished_epoch() const noexcept { return m_finished_epoch.load(); }

  /// Never waits for work. After an error, every object is still queued.
  /// Below Close::if_any it polls only `stream` and a few others.
  void collect(Close close, StreamState* stream = nullptr);
  /// For calls whose own job can go on: errors go to the handler.
  void collect_quietly(Close close, StreamState* stream = nullptr) noexcept;
  /// Waits for the oldest event on `stream`, or else for any event or mark, and collects.
  /// Returns false if it may not.
  bool wait_for_any(StreamState* stream = nullptr);
  /// Collects, and says whether all work so far finished within `patience`.
  bool finishes_within(std::chrono::microseconds patience);
  /// Waits for all work and collects, until that drops nothing more.
  void drain();

  /// For finalize: gives up all marks and events. The objects stay.
  void stop() noexcept;
  /// For finalize: deletes the objects, which have retired, and lets later drops do the same.
  void close() noexcept;

 private:
  struct Batch {
    std::uint64_t epoch = 0;
    std::shared_ptr<const Mark> mark;
    Chain objects;
  };
  struct Recorded {
    std::shared_ptr<const Mark> event;
    Object* object = nullptr;
  };
  using StreamWaits = std::map<StreamState*, std::deque<Recorded>>;

  void advance(Close close, StreamState* stream, Chain& ready);
  bool sort(Chain& ready);
  bool one_mark_finds_all_idle();
  void poll_streams(bool all, StreamState* stream, Chain& ready);
  void poll_stream(StreamWaits::iterator waits, Chain& ready);
  void poll_marks(Chain& ready);

  bool should_close(Close close) const noexcept;
  bool wait_for_mark();

  Driver& m_driver;
  Events& m_events;
  Marks& m_marks;
  CaptureGate& m_gate;

  // Every workspace drop reads the epoch, so it shares no line with what View drops write.
  alignas(64) std::atomic<std::uint64_t> m_next_epoch{1};
  std::atomic<std::uint64_t> m_finished_epoch{0};
  alignas(64) Inbox m_inbox;
  std::atomic<std::size_t> m_pressure{0};

  std::mutex m_mutex;
  Chain m_unsorted;
  Chain m_open;
  std::deque<Batch> m_batches;
  StreamWaits m_stream_waits;
  StreamState* m_last_polled = nullptr;
  std::uint64_t m_finished_waits = 0;  // events and marks
};

}  // namespace tether::detail

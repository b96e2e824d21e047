#pragma once

#include <atomic>
#include <cstdint>
#include <tether/detail/driver.hpp>
#include <tether/detail/object.hpp>
#include <tether/detail/stream_cache.hpp>

namespace tether::detail {

enum class Origin : std::uint8_t { borrowed, adopted, created };

/// A native stream with its workspace cache: the end of every chain of references.
class alignas(64) StreamState final : public Object {
 public:
  StreamState(Runtime& runtime, void* native, const StreamOptions& options, Origin origin) noexcept
      : Object(runtime, Kind::stream, options.device, {}),
        m_native(native),
        m_options(options),
        m_origin(origin) {}

  void* native() const noexcept { return m_native; }
  const StreamOptions& options() const noexcept { return m_options; }
  bool owned() const noexcept { return m_origin != Origin::borrowed; }
  StreamCache& cache() noexcept { return m_cache; }

  /// The instances on this stream that have not retired.
  std::atomic<std::size_t> instances{0};

  // These touch the stream, so collection calls them on owned streams only.
  bool capturing() const;
  bool idle() const;

  /// What an object that only this stream used must wait for.
  Wait wait_for_own_work() noexcept { return {true, owned() ? this : nullptr}; }
  /// Readies an idle stream for another user, if it is one that Tether created.
  bool recycle() noexcept;
  /// The last holder has already seen the stream's work finish.
  void set_finished() noexcept { m_finished = true; }

  Wait wait() const noexcept override;
  void retire() noexcept override;

 private:
  void* m_native;
  StreamOptions m_options;
  Origin m_origin;
  bool m_finished = false;
  StreamCache m_cache{*this};
};

bool is_capturing(Runtime& runtime, void* stream, int device);

/// Makes the graph that `stream` is capturing a holder of `object`.
void give_to_graph(Object& object, void* stream, int device, const char* call);

}  // namespace tether::detail

#pragma once

#include <memory>
#include <mutex>
#include <tether/detail/resource_cache.hpp>
#include <tether/detail/stream_state.hpp>
#include <vector>

namespace tether::detail {

/// What all instances on one stream share, and what a Stream handle holds. It is apart from
/// StreamState because its resources hold workspaces, which hold the stream.
class Lane final : public Object {
 public:
  Lane(Runtime& runtime, Ref<StreamState> stream, std::shared_ptr<SpaceObject> foreign,
       const Where& where) noexcept;

  /// The collection that making a stream or an instance begins with.
  static void collect_before_making(Runtime& runtime, const char* call);
  static Ref<Lane> create(Runtime& runtime, StreamOptions options, const Where& where);
  static Ref<Lane> adopt(Runtime& runtime, void* native, const Where& where);
  /// `capturing` streams cannot be asked for their device.
  static Ref<Lane> borrow(Runtime& runtime, void* native, int device, bool capturing,
                          std::shared_ptr<SpaceObject> foreign);

  StreamState& stream() const noexcept { return *m_stream; }
  ResourceCache& resources() noexcept { return m_resources; }
  /// The Kokkos space that this lane stands for, if Tether did not make it.
  const std::shared_ptr<SpaceObject>& foreign() const noexcept { return m_foreign; }

  /// Keeps a Kokkos object for the next instance: stream order protects its scratch memory.
  void park(std::shared_ptr<SpaceObject> space);
  std::shared_ptr<SpaceObject> unpark() noexcept;

  /// Queues the resources and Kokkos objects that no handle holds.
  void release_unused();
  /// Lets go of all but the stream. Its work must have finished.
  void clear() noexcept;

  Wait wait() const noexcept override { return m_stream->wait_for_own_work(); }
  void retire() noexcept override;
  /// Keeps the lane as a spare if it can.
  void dispose() noexcept override;
  /// Deletes a lane that has no holder and no work.
  void end() noexcept;

 private:
  void dropped() noexcept override;

  Ref<StreamState> m_stream;
  std::shared_ptr<SpaceObject> m_foreign;
  ResourceCache m_resources;
  std::mutex m_mutex;
  std::vector<std::shared_ptr<SpaceObject>> m_parked;
  bool m_was_last_holder = false;  // of the stream, when the lane was dropped
};

}  // namespace tether::detail

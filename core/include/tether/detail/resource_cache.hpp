#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <tether/detail/stream_state.hpp>
#include <thread>
#include <typeindex>
#include <vector>

namespace tether::detail {

/// One call of Instance::cached with its types erased. All three functions are user code.
struct Recipe {
  Recipe(std::type_index type_of_entry, std::size_t hash_of_key) noexcept
      : type(type_of_entry), hash(hash_of_key) {}
  virtual ~Recipe() = default;
  virtual bool matches(const Payload& key) const = 0;
  virtual std::unique_ptr<Payload> copy_key() const = 0;
  virtual std::unique_ptr<Payload> make() const = 0;

  std::type_index type;
  std::size_t hash;
};

/// A user's per-stream object, destroyed after its stream's work.
class Resource final : public Object {
 public:
  Resource(Runtime& runtime, StreamState& stream, const Recipe& recipe, const Where& where);

  /// Null once finalize has destroyed it.
  Payload* value() const noexcept { return m_value.get(); }
  /// From now on, the resource waits for all streams.
  void share() noexcept { m_shared.store(true, std::memory_order_relaxed); }

  Wait wait() const noexcept override;
  void retire() noexcept override;

 private:
  friend class ResourceCache;

  Ref<StreamState> m_stream;
  std::type_index m_type;
  std::size_t m_hash;
  std::unique_ptr<Payload> m_key;
  std::unique_ptr<Payload> m_value;
  std::atomic<bool> m_shared{false};
  std::atomic<bool> m_making{true};
  std::thread::id m_maker = std::this_thread::get_id();
};

/// The resources of one stream, least recently used out first.
class ResourceCache {
 public:
  static constexpr std::size_t capacity = 32;

  /// Returns the cached resource. On a miss it makes one, or is empty if `may_make` is false.
  Ref<Resource> get(StreamState& stream, const Recipe& recipe, bool may_make, const Where& where);
  void clear() noexcept;
  /// Forgets the resources that no handle holds.
  void release_unused() noexcept;

 private:
  Ref<Resource> find(const Recipe& recipe, std::uint64_t& version);
  bool insert(const Ref<Resource>& resource, std::uint64_t version);
  void make(const Ref<Resource>& resource, const Recipe& recipe);

  std::mutex m_mutex;
  std::vector<Ref<Resource>> m_entries;  // most recently used last
  std::uint64_t m_insertions = 0;
};

}  // namespace tether::detail

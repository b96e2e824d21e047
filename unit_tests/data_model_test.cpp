// Random lifetimes on a real device. The simulated device checks calls; this checks data.

#include <optional>
#include <random>

#include "support/fixture.hpp"

namespace tether::test {
namespace {

TETHER_SUITE(DataModel, Backends);

/// Every buffer is filled with its own tag, and read back by its last piece of work.
template <class B>
class DataSequence {
 public:
  static constexpr int steps = 120;
  static constexpr std::size_t sample = 64;

  explicit DataSequence(unsigned seed) : m_random(seed), m_results(m_api, steps * sample) {}

  /// Returns the number of buffers that read back wrong.
  int run() {
    for (int i = 0; i < steps; ++i) step();
    m_gate.reset();
    while (!m_lanes.empty()) drop_lane();
    release_unused();
    int wrong = 0;
    for (std::size_t i = 0; i < m_expected.size() * sample; ++i) {
      wrong += m_results.data()[i] != m_expected[i / sample] ? 1 : 0;
    }
    return wrong;
  }

 private:
  struct Lane {
    Instance<B> instance;
    void* borrowed = nullptr;
    std::vector<std::pair<Workspace<B>, unsigned char>> buffers;
  };

  std::size_t below(std::size_t count) { return m_random() % count; }
  Lane& any_lane() { return m_lanes[below(m_lanes.size())]; }

  void step() {
    if (m_lanes.size() < 2) return add_lane();
    switch (below(16)) {
      case 0: return m_lanes.size() < 5 ? add_lane() : drop_lane();
      case 1: return drop_lane();
      case 2: return collect();
      case 3: return m_gate.reset(), release_unused();
      case 4:
      case 5: m_gate.reset(), m_gate.emplace(m_api, any_lane().instance.native()); return;
      case 6: return detach(any_lane());
      case 7:
      case 8:
      case 9:
      case 10: return write(any_lane());
      default: return read_and_drop(any_lane());
    }
  }

  void add_lane() {
    const std::size_t how = below(3);
    if (how == 0) return m_lanes.push_back({Instance<B>::create(), nullptr, {}});
    const auto native = static_cast<typename B::native_stream>(m_api.create_stream(0));
    if (how == 1) return m_lanes.push_back({Instance<B>{Stream<B>::adopt(native)}, nullptr, {}});
    m_lanes.push_back({Instance<B>{StreamRef<B>{native}}, native, {}});
  }

  void detach(Lane& lane) {
    m_gate.reset();  // on some back ends, detach waits
    lane.instance.detach();
  }

  void drop_lane() {
    std::swap(any_lane(), m_lanes.back());
    Lane& lane = m_lanes.back();
    if (is_hip<B> && lane.borrowed != nullptr) detach(lane);
    if (lane.borrowed != nullptr) m_api.destroy_stream(lane.borrowed);
    m_lanes.pop_back();
  }

  void write(Lane& lane) {
    const auto buffer = lane.instance.workspace((below(4) + 1) << (8 + (4 * below(3))));
    m_api.fill(lane.instance.native(), buffer.data(), ++m_tag, buffer.size_bytes());
    lane.buffers.emplace_back(buffer, m_tag);
  }

  void read_and_drop(Lane& lane) {
    if (lane.buffers.empty()) return write(lane);
    const auto [buffer, tag] = std::move(lane.buffers.back());
    lane.buffers.pop_back();
    const Instance<B>& reader = any_lane().instance;
    if (reader != lane.instance) reader.wait_for(lane.instance.record());
    m_api.copy(reader.native(), m_results.data() + (m_expected.size() * sample),
               static_cast<char*>(buffer.data()) + buffer.size_bytes() - sample, sample);
    m_expected.push_back(tag);
    below(2) == 0 ? buffer.used_on(reader) : reader.keep_alive(buffer);
  }

  Rig& m_api = rig<B>();
  std::mt19937 m_random;
  Results m_results;
  std::vector<unsigned char> m_expected;
  std::vector<Lane> m_lanes;
  std::optional<Gate> m_gate;
  unsigned char m_tag = 0;
};

TYPED_TEST(DataModel, NoOrderOfDropsChangesWhatWorkReads) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    ASSERT_EQ(DataSequence<TypeParam>(seed).run(), 0) << "seed " << seed;
  }
}

}  // namespace
}  // namespace tether::test

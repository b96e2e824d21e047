// SPDX-License-Identifier: Apache-2.0
// Random lifetimes on a real device. The simulated device checks calls; this checks data.

#include <optional>
#include <random>

#include "../support/fixture.hpp"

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
    while (!m_workers.empty()) drop_worker();
    release_unused();
    int wrong = 0;
    for (std::size_t i = 0; i < m_expected.size() * sample; ++i) {
      wrong += m_results.data()[i] != m_expected[i / sample] ? 1 : 0;
    }
    return wrong;
  }

 private:
  struct Worker {
    Instance<B> instance;
    std::optional<typename B::native_stream> borrowed;
    std::vector<std::pair<Workspace<B>, unsigned char>> buffers;
  };

  std::size_t below(std::size_t count) { return m_random() % count; }
  Worker& any_worker() { return m_workers[below(m_workers.size())]; }

  void step() {
    if (m_workers.size() < 2) return add_worker();
    switch (below(16)) {
      case 0: return m_workers.size() < 5 ? add_worker() : drop_worker();
      case 1: return drop_worker();
      case 2: return collect();
      case 3: return m_gate.reset(), release_unused();
      case 4:
      case 5: m_gate.reset(), m_gate.emplace(m_api, any_worker().instance.native()); return;
      case 6: return detach(any_worker());
      case 7:
      case 8:
      case 9:
      case 10: return write(any_worker());
      default: return read_and_drop(any_worker());
    }
  }

  void add_worker() {
    const std::size_t how = below(3);
    if (how == 0) return m_workers.push_back({Instance<B>::create(), {}, {}});
    const auto native = create_stream<B>();
    if (how == 1) return m_workers.push_back({Instance<B>{Stream<B>::adopt(native)}, {}, {}});
    m_workers.push_back({Instance<B>{StreamRef<B>{native}}, native, {}});
  }

  void detach(Worker& worker) {
    m_gate.reset();  // on some back ends, detach waits
    worker.instance.detach();
  }

  void drop_worker() {
    std::swap(any_worker(), m_workers.back());
    Worker& worker = m_workers.back();
    if (is_hip<B> && worker.borrowed) m_gate.reset();  // AMD waits in hipStreamDestroy
    if (worker.borrowed) m_api.destroy_stream(*worker.borrowed);
    m_workers.pop_back();
  }

  void write(Worker& worker) {
    const auto buffer = worker.instance.workspace((below(4) + 1) << (8 + (4 * below(3))));
    m_api.fill(worker.instance.native(), buffer.data(), ++m_tag, buffer.size_bytes());
    worker.buffers.emplace_back(buffer, m_tag);
  }

  void read_and_drop(Worker& worker) {
    if (worker.buffers.empty()) return write(worker);
    const auto [buffer, tag] = std::move(worker.buffers.back());
    worker.buffers.pop_back();
    const Instance<B>& reader = any_worker().instance;
    if (reader != worker.instance) reader.wait_for(worker.instance.record());
    m_api.copy(reader.native(), m_results.data() + (m_expected.size() * sample),
               static_cast<char*>(buffer.data()) + buffer.size_bytes() - sample, sample);
    m_expected.push_back(tag);
    below(2) == 0 ? buffer.used_on(reader) : reader.keep_alive(buffer);
  }

  NativeApi& m_api = native_api<B>();
  std::mt19937 m_random;
  Results m_results;
  std::vector<unsigned char> m_expected;
  std::vector<Worker> m_workers;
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

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <string>

#include "../../support/backends.hpp"
#include "../../support/sandbox.hpp"
#include "solver.hpp"

namespace tether::test::replay_model {

/// The random life of two solvers. One replays graphs, and the other calls their functions
/// directly. Both must hold the same numbers throughout.
template <class B>
class Trial {
 public:
  explicit Trial(unsigned seed) : m_random(seed), m_story("seed " + std::to_string(seed)) {}

  /// Stops at the first failure, and prints what led to it.
  void play(int actions) {
    EXPECT_EQ(error_of([&] { act(actions); }), "no error");
    EXPECT_FALSE(testing::Test::HasFailure()) << m_story;
  }

 private:
  void act(int actions) {
    capture_another_program();
    for (int action = 0; action < actions && !testing::Test::HasFailure(); ++action) {
      const int field = below(m_random, field_count);
      switch (below(m_random, 10)) {
        case 0: capture_another_program(); break;
        case 1: resize(field); break;
        case 2:
        case 3: replace(field); break;
        case 4: capture_with_a_flaw(field); break;
        case 5: compare(); break;
        default: launch();
      }
      EXPECT_EQ(m_graph.stale(), m_replaced.any());
    }
    compare();
  }

  void tell(const std::string& action) { m_story += "\n  " + action; }
  const Instance<B>& origin() const { return m_replayed.lanes.instance(0); }

  void capture_another_program() {
    m_program = random_program(m_random);
    capture();
  }

  /// The previous graph may still be running.
  void capture() {
    tell("capture" + describe(m_program));
    m_graph = origin().capture([this] { m_replayed.run(m_program); });
    EXPECT_EQ(m_replayed.early_reuses(), 0);
    m_held = m_replayed.used();
    m_replaced.reset();
    m_has_futures = true;
  }

  void launch() {
    tell("launch");
    if (m_replaced.any()) {
      expect_stale();
      capture();
    }
    m_graph.launch();
    m_direct.run(m_program);
    for (int lane = 0; lane < lane_count; ++lane) m_direct.lanes.instance(lane).fence();
    if (!m_has_futures || below(m_random, 2) == 0) return;
    m_replayed.read_futures();
    m_direct.read_futures();
  }

  void expect_stale() {
    const std::string error = error_of([&] { m_graph.launch(); });
    EXPECT_MENTIONS(error, "stale");
    bool names_one = false;
    for (int field = 0; field < field_count; ++field) {
      const bool named = error.find(Fields<B>::label(field)) != std::string::npos;
      if (named && m_replaced[field]) names_one = true;
    }
    EXPECT_TRUE(names_one) << error;
  }

  void resize(int field) {
    tell("resize " + Fields<B>::label(field));
    origin().fence();
    m_replayed.fields.resize(field);
    m_direct.fields.resize(field);
    m_replaced[field] = m_held[field];
  }

  void replace(int field) {
    tell("replace " + Fields<B>::label(field));
    m_replayed.fields.replace(field);
    m_direct.fields.replace(field);
    m_replaced[field] = m_held[field];
  }

  /// Nothing of a refused function may run, and the earlier graph must stay as it was.
  void capture_with_a_flaw(int field) {
    Fields<B>& fields = m_replayed.fields;
    const auto& exec = m_replayed.lanes.space(0);
    const int pooled = field | 1;
    switch (below(m_random, 5)) {
      case 0:
        expect_refusal("replaces or destroys", [&] {
          fields.prebuilt(field).launch(exec);
          fields.drop(field);
        });
        return replace(field);
      case 1: {
        PooledValues<B> lazy;
        return expect_refusal("keeps the View", [&] {
          lazy = PooledValues<B>(uninitialised(exec, "lazy"), short_extent);
          set_to_index(exec, Values<B>(lazy));
        });
      }
      case 2: return expect_refusal("resizes or reallocates", [&] { fields.resize(pooled); });
      case 3:
        return expect_refusal("outside the capture",
                              [&] { fields.prebuilt(field).launch(m_direct.lanes.space(0)); });
      default:
        // In Kokkos 3 such a copy fences first.
        return expect_refusal(KOKKOS_VERSION < 40000 ? "waits" : "ordinary host memory", [&] {
          std::vector<Value> local(fields[pooled].extent(0));
          const Kokkos::View<Value*, Kokkos::HostSpace> pageable(local.data(), local.size());
          Kokkos::deep_copy(exec, fields.pooled(pooled), pageable);
        });
    }
  }

  void expect_refusal(const char* cause, const std::function<void()>& flaw) {
    tell(std::string("capture that again, with the flaw: ") + cause);
    const auto flawed = [&] {
      m_replayed.run(m_program);
      flaw();
    };
    EXPECT_ERROR(origin().capture(flawed), cause);
    m_has_futures = false;
  }

  void compare() {
    tell("compare");
    EXPECT_EQ(m_replayed.fields.checksums(), m_direct.fields.checksums());
    EXPECT_EQ(m_replayed.seen, m_direct.seen);
  }

  Random m_random;
  std::string m_story;
  Program m_program;
  Solver<B> m_direct;
  Solver<B> m_replayed;
  Graph<B> m_graph;
  std::bitset<field_count> m_held;      // by the graph
  std::bitset<field_count> m_replaced;  // of those
  /// False once a refused capture has overwritten the graph's Futures with its own.
  bool m_has_futures = false;
};

}  // namespace tether::test::replay_model

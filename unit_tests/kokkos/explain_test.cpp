// SPDX-License-Identifier: Apache-2.0
// What TETHER_REPLAY=explain finds, and that it is quiet on a correct step.
#include <bit>
#include <functional>
#include <string>
#include <utility>

#include "../support/steps.hpp"
#include "base/settings.hpp"
#include "replay/explain/words.hpp"

// Outside Tether's namespace, as a user's would be.
int users_cycle_count = 0;

namespace tether::test {

/// A kernel as a port has it: on Kokkos's default instance, with no mention of Tether.
template <class Step>
struct Advance {
  KOKKOS_FUNCTION void operator()(int i) const { to(i) = from(i) + step; }
  void launch(int count = points) const { Kokkos::parallel_for("advance", count, *this); }

  Kokkos::View<double*> to;
  Kokkos::View<double*> from;
  Step step;
};

namespace {

using B = DefaultBackend;

class Explain : public testing::Test {
 protected:
  void SetUp() override {
    if (!native_api<B>().missing().empty()) GTEST_SKIP() << native_api<B>().missing();
  }
  void TearDown() override { Kokkos::fence(); }

  /// What four launches print. `between` runs after each.
  static std::string report_on(
      const std::function<void()>& step, const std::function<void()>& between = [] {}) {
    const auto graph = Instance<>::of(Kokkos::DefaultExecutionSpace()).capture(step);
    testing::internal::CaptureStderr();
    for (int launch = 0; launch < 4; ++launch) {
      graph.launch();
      between();
    }
    return testing::internal::GetCapturedStderr();
  }

  /// Only these can tell a kernel's arguments.
  static constexpr bool sees_arguments = is_host<B> || std::is_same_v<B, Cuda>;

  Sandbox sandbox{detail::Settings{.replay = detail::ReplayMode::explain}};
  Kokkos::View<double*> u{"u", points};
  Kokkos::View<double*> next{"next", points};
};

TEST_F(Explain, IsQuietOnACorrectStepAndSaysWhatItCannotCheck) {
  Scalar<> dt(0.5);
  double time = 0;
  const auto instance = Instance<>::of(Kokkos::DefaultExecutionSpace());
  const std::string report = report_on(
      [&] {
        const Kokkos::View<double*, OrderedSpace<>> flux(uninitialised(instance.space(), "flux"),
                                                         points);
        dt *= 2;
        Advance<Scalar<>>{flux, u, dt}.launch();
        Advance<Scalar<>>{u, flux, dt}.launch();
        instance.then_host([&] { time += dt; });
      },
      [&] { Kokkos::realloc(next, next.size() + 1); });
  EXPECT_MENTIONS(report, "has no obstacles");
  EXPECT_MENTIONS(report, "Not checked: host code that changes memory on the heap");
  EXPECT_EQ(std::ranges::count(report, '\n'), 2) << report;
  EXPECT_EQ(time, 15);
}

TEST_F(Explain, NamesAFrozenValueWithItsKernelAndLine) {
  if (!sees_arguments) GTEST_SKIP() << "this back end hides a kernel's arguments";
  double dt = 0.25;
  const std::string report =
      report_on([&] { Advance<double>{u, u, dt}.launch(); }, [&] { dt *= 2; });
  EXPECT_MENTIONS(report,
                  "in launch 2, does what a replay would not repeat:\n  1: explain_test.cpp:");
  EXPECT_MENTIONS(report, "the work \"advance\" has changed a value from 0.25 to 0.5");
  EXPECT_EQ(report.find("launch 3"), std::string::npos) << report;
}

TEST_F(Explain, NamesAValueThatAReplayersStepHasCopied) {
  if (!sees_arguments) GTEST_SKIP() << "this back end hides a kernel's arguments";
  Replayer<> replay;
  testing::internal::CaptureStderr();
  for (const double dt : {0.25, 0.5}) replay([dt, this] { Advance<double>{u, u, dt}.launch(); });
  const std::string report = testing::internal::GetCapturedStderr();
  EXPECT_MENTIONS(report, "1: explain_test.cpp:");
  EXPECT_MENTIONS(report, "has changed a value from 0.25 to 0.5");
  EXPECT_EQ(report.find("2: "), std::string::npos) << report;
}

TEST(ExplainedWords, OnlyAnIntegerThatBecomesZeroMayBePadding) {
  const auto may_be_padding = [](std::uint64_t before, std::uint64_t after) {
    return detail::may_be_padding({.bits = before}, {.bits = after});
  };
  EXPECT_TRUE(may_be_padding(0x561a00000020, 0x20));
  EXPECT_FALSE(may_be_padding(0x561a00000020, 0x21));
  EXPECT_FALSE(may_be_padding(0, 1));
  EXPECT_FALSE(may_be_padding(std::bit_cast<std::uint64_t>(0.25), 0));
}

TEST_F(Explain, NamesASwapARangeAndABranch) {
  if (!sees_arguments) GTEST_SKIP() << "this back end hides a kernel's arguments";
  EXPECT_MENTIONS(
      report_on([&] { Advance<int>{next, u, 1}.launch(); }, [&] { std::swap(u, next); }),
      "has changed a View from \"next\" to \"u\"");
  int count = 10;
  EXPECT_MENTIONS(report_on([&] { Advance<int>{u, u, 1}.launch(count); }, [&] { --count; }),
                  is_host<B> ? "its range from [0, 10) to [0, 9)" : "a value from 10 to 9");
  int cycle = 1;
  const auto every_third = [&] {
    if (cycle % 3 == 0) Advance<int>{u, u, 1}.launch();
  };
  EXPECT_MENTIONS(report_on(every_third, [&] { ++cycle; }),
                  "place 1 of the work has changed from the end of the function to \"advance\"");
}

TEST_F(Explain, AComparisonBeginsAgainWhereTheGraphWouldBeStale) {
  const auto regrid = [&] { Kokkos::resize(u, u.size() + 1); };
  const std::string report =
      report_on([&] { Advance<int>{u, u, 1}.launch(u.extent_int(0)); }, regrid);
  EXPECT_EQ(report.find("would not repeat"), std::string::npos) << report;
}

TEST_F(Explain, NamesHostStatementsThatWouldRunOnlyOnce) {
  double limit = 0.5;
  const auto step = [&] {
    limit = 1e20;
    Advance<int>{u, u, 1}.launch();
    ++users_cycle_count;
  };
  users_cycle_count = 0;
  const std::string report = report_on(step, [&] { limit = 0.5; });
  EXPECT_MENTIONS(report, "from 1 to 2 in the static variable \"users_cycle_count\"");
  if (under_asan) return;  // it may keep local variables elsewhere
  EXPECT_MENTIONS(report,
                  "before the work \"advance\", the function's host code changes a value from 0.5 "
                  "to 1e+20 in a local variable of");
}

TEST_F(Explain, NamesAScalarThatTheHostReads) {
  const Scalar<> dt(1);
  const std::string report = report_on([&] { Advance<double>{u, u, dt}.launch(); });
  EXPECT_MENTIONS(report, "has 1 obstacle");
  EXPECT_MENTIONS(report, "reads a tether::Scalar");
}

TEST_F(Explain, ListsEachUnlabelledViewByItsLine) {
  const std::string report = report_on([] {
    const Kokkos::View<int*> first(Kokkos::view_alloc(Kokkos::WithoutInitializing, ""), 1);
    const Kokkos::View<int*> second(Kokkos::view_alloc(Kokkos::WithoutInitializing, ""), 1);
  });
  EXPECT_MENTIONS(report, "has 2 obstacles");
  EXPECT_MENTIONS(report, "2: explain_test.cpp:" + std::to_string(__LINE__ - 3));
}

TEST_F(Explain, NamesAViewThatTheFunctionUsesAndThenDropsOnAQueue) {
  Longs<Host> doomed("doomed", points);
  const auto graph = Instance<Host>::create().capture([&](const auto& exec) {
    Mix<Host>{.to = doomed}.launch(exec);
    doomed = {};
  });
  testing::internal::CaptureStderr();
  graph.launch();
  EXPECT_MENTIONS(testing::internal::GetCapturedStderr(), "destroys the View \"doomed\"");
}

TEST_F(Explain, TheFirstLaunchListsEveryObstacleWithItsLabelAndRemedy) {
  const auto parts = partition<B>(2);
  const Longs<B> x("x", points);
  Longs<B> lazy;
  Longs<B> grown("grown", 1);
  long total = 0;
  const auto graph = parts[0].capture([&](const auto& exec) {
    Mix<B>{.to = x, .keep = 1, .constant = 1}.launch(exec);
    Kokkos::parallel_reduce("my \"sum\"\n", RangeOf<B>(exec, 0, points), SumOf<B>{x}, total);
    const StockLongs<B> stock(uninitialised(exec, "my stock View"), points);
    lazy = Longs<B>(uninitialised(exec, "my lazy View"), points);
    set_to_index(parts[1].space(), lazy);
    Kokkos::realloc(grown, grown.size() + 1);
    parts[0].fence();
  });

  testing::internal::CaptureStderr();
  graph.launch();
  const std::string report = testing::internal::GetCapturedStderr();
  for (const char* part :
       {"explain_test.cpp", R"(the result of the kernel "my \"sum\"\x0a". Reduce into a)",
        "allocates \"my stock View\"", "keeps the View \"my lazy View\"",
        "the work \"set_to_index\" is on a space outside", "reallocates the View \"grown\"",
        "waits in \"tether::Instance::fence\""}) {
    EXPECT_MENTIONS(report, part);
  }

  testing::internal::CaptureStderr();
  graph.launch();
  EXPECT_EQ(testing::internal::GetCapturedStderr().find("my stock View"), std::string::npos);
  EXPECT_EQ(total, 2 * points);
  Kokkos::fence();
}

TEST_F(Explain, KokkossOwnCopiesOfLargeFunctorsAreNoObstacles) {
  const Longs<B> total("total", points);
  const auto graph = Instance<B>::create().capture([&](const auto& exec) {
    Add<Longs<B>, 8000>::launch(exec, total, 1);
    Add<Longs<B>, 40000>::launch(exec, total, 1);
  });
  testing::internal::CaptureStderr();
  graph.launch();
  EXPECT_MENTIONS(testing::internal::GetCapturedStderr(), "has no obstacles");
  Kokkos::fence();
}

TEST_F(Explain, AStockTemporaryIsOneObstacle) {
  const auto graph = Instance<B>::create().capture([](const auto& exec) {
    set_to_index(exec, StockLongs<B>(uninitialised(exec, "flux"), points));
  });
  testing::internal::CaptureStderr();
  graph.launch();
  EXPECT_MENTIONS(testing::internal::GetCapturedStderr(),
                  "has 1 obstacle:\n  1: explain_test.cpp:");
  Kokkos::fence();
}

}  // namespace
}  // namespace tether::test

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tether/tether.hpp>
#include <vector>

#include "native_api.hpp"

namespace tether::bench {

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;

/// Those with an asynchronous allocator, and on hardware that gets the larger problems.
template <class B>
inline constexpr bool is_gpu = std::is_same_v<B, Cuda> || std::is_same_v<B, Hip>;

/// One way to do one piece of work. It is made anew, with Tether's caches emptied, for each run.
class Workload {
 public:
  virtual ~Workload() = default;

  /// Does the work about `count` times on one of the threads, and returns how often, once it
  /// has finished.
  virtual long run(int thread, long count) = 0;
  virtual bool correct() { return true; }

  /// Set by work that measures a part of itself, in place of the time for each.
  std::optional<double> seconds;
  /// Work calls this where it holds the most memory. It does something only outside the timing.
  std::function<void()> at_peak;

 protected:
  void note_peak() const {
    if (at_peak) at_peak();
  }
};

struct Row {
  std::string work;
  long batch = 1;
  int threads = 1;
  bool self_timed = false;
  /// The fewest bytes that the kernels of one item read and write, if that is known.
  double bytes = 0;
};

using Factory = std::function<std::unique_ptr<Workload>()>;

/// Registers "backend/work/variant".
void add(const char* backend, test::NativeApi& api, const Row& row, const std::string& variant,
         const Factory& make);

template <class B, class W, class... Args>
void add(const Row& row, const std::string& variant, const Args&... args) {
  add(B::name, test::native_api<B>(), row, variant, [=] { return std::make_unique<W>(args...); });
}

/// Calls `visit` with each back end of this build that has a device here.
template <class Visit>
void for_each_backend(const Visit& visit) {
  const auto if_present = [&]<class B>(B backend) {
    if (test::native_api<B>().missing().empty()) visit(backend);
  };
  if_present(Host{});
#ifdef TETHER_ENABLE_CUDA
  if_present(Cuda{});
#endif
#ifdef TETHER_ENABLE_HIP
  if_present(Hip{});
#endif
#ifdef TETHER_ENABLE_SYCL
  if_present(Sycl{});
#endif
}

/// Calls `visit` with each of those that also has a Kokkos execution space.
template <class Visit>
void for_each_space(const Visit& visit) {
  for_each_backend([&]<class B>(B backend) {
    if constexpr (detail::HasSpace<B>) visit(backend);
  });
}

/// A stream of the application's.
template <class B>
class NativeStream {
 public:
  NativeStream() = default;
  ~NativeStream() { test::native_api<B>().destroy_stream(m_stream); }
  NativeStream(const NativeStream&) = delete;
  NativeStream& operator=(const NativeStream&) = delete;

  const typename B::native_stream& get() const { return m_stream; }

 private:
  typename B::native_stream m_stream = test::create_stream<B>();
};

/// Adds the hardware and versions to the results, runs the benchmarks, and returns an exit code.
int run_all(int argc, char** argv, const std::function<void()>& register_all);

}  // namespace tether::bench

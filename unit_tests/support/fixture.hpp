// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "backends.hpp"
#include "gate.hpp"
#include "sandbox.hpp"

namespace tether::test {

/// Pinned memory that work copies its results to, so that the copy does not wait.
class Results {
 public:
  Results(NativeApi& api, std::size_t bytes)
      : m_api(api), m_bytes(static_cast<unsigned char*>(api.allocate(bytes, true)), bytes) {
    std::ranges::fill(m_bytes, 0);
  }
  ~Results() { m_api.free(m_bytes.data(), true); }
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;

  unsigned char* data() const { return m_bytes.data(); }
  bool all_are(unsigned char value) const {
    return std::ranges::count(m_bytes, value) == std::ssize(m_bytes);
  }

 private:
  NativeApi& m_api;
  std::span<unsigned char> m_bytes;
};

/// Shows whether an object that was handed to Tether still exists.
class Witness {
 public:
  std::shared_ptr<int> object() {
    auto made = std::make_shared<int>();
    m_seen = made;
    return made;
  }
  bool gone() const { return m_seen.expired(); }

 private:
  std::weak_ptr<int> m_seen;
};

/// Runs a test in a sandbox, and then checks that finalize leaves nothing and reports nothing.
template <class B>
class BackendTest : public testing::Test {
 protected:
  using Native = typename B::native_stream;

  void SetUp() override {
    const std::string why = api.missing();
    if (!why.empty()) GTEST_SKIP() << "no " << B::name << " device: " << why;
  }

  void TearDown() override {
    sandbox.finalize();
    const Stats left = stats();
    EXPECT_EQ(left.live_instances + left.live_streams + left.live_events + left.bytes_reserved, 0U)
        << left;
    EXPECT_EQ(sandbox.take_errors(), std::vector<std::string>{});
  }

  Native new_stream(int priority = 0) { return create_stream<B>(priority); }
  /// Destroys a stream whose work is held by `gate`. AMD waits there, so the gate opens meanwhile.
  void destroy_busy(const Native& stream, Gate& gate) {
    std::jthread opener;
    if (is_hip<B>) {
      opener = std::jthread([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        gate.open();
      });
    }
    api.destroy_stream(stream);
  }
  static Instance<B> wrap(const Native& stream) { return Instance<B>{StreamRef<B>{stream}}; }

  NativeApi& api = native_api<B>();
  Sandbox sandbox;
};

/// Runs `call` while `instance` is held back, until a moment after the call has begun.
template <class B, class Call>
void with_late_work(const Instance<B>& instance, const Call& call) {
  Gate gate(native_api<B>(), instance.native());
  const std::jthread opener([&, event = instance.record()] { stays_pending(event), gate.open(); });
  call();
}

}  // namespace tether::test

#define TETHER_SUITE(Name, Types)                      \
  template <class B>                                   \
  class Name : public tether::test::BackendTest<B> {}; \
  TYPED_TEST_SUITE(Name, Types)

// SPDX-License-Identifier: Apache-2.0
// Each statement is a mistake. check.cmake lists the messages that they must give.
#include <tether/tether.hpp>

struct Unhashable {};

void make_mistakes(const tether::Instance<>& instance) {
  instance.capture([] {});
  instance.capture([](int /*step*/) {});
  instance.then_host([](int /*step*/) {});
  instance.cached<int>(Unhashable(), [] { return 1; });
  instance.cached<int>(1, [](int size) { return size; });
}

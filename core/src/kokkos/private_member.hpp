// SPDX-License-Identifier: Apache-2.0
#pragma once

/// Defines `name(object)`, which returns a reference to that private member of `Class`. An explicit
/// instantiation is the one place where C++ lets other code name such a member.
#define TETHER_EXPOSE_MEMBER(name, Class, member)               \
  auto& name(Class& object);                                    \
  template <auto Member>                                        \
  struct Expose_##name {                                        \
    friend auto& name(Class& object) { return object.*Member; } \
  };                                                            \
  template struct Expose_##name<&Class::member>;

#pragma once

// The bridge to Kokkos::Cuda and Kokkos::HIP. Include it in one source file per space.

#include <concepts>
#include <memory>
#include <optional>
#include <tether/detail/instance_state.hpp>
#include <tether/error.hpp>
#include <tether/kokkos/version.hpp>
#include <type_traits>
#include <utility>

#if KOKKOS_VERSION < 40400
#error "Tether's GPU spaces need Kokkos 4.4 or later."
#endif

namespace tether::detail::kokkos {

template <class Space>
using Internal =
    std::remove_pointer_t<decltype(std::declval<const Space&>().impl_internal_space_instance())>;
template <class Space>
using Shared = Kokkos::Impl::HostSharedPtr<Internal<Space>>;

template <class Space>
struct Tag {};

/// An explicit instantiation may name a private member; this one passes it on.
template <class Space, auto Member>
struct Expose {
  static_assert(std::same_as<decltype(Member), Shared<Space> Space::*>,
                "This Kokkos differs from those Tether knows: its GPU space does not hold a "
                "HostSharedPtr. Use a version from docs/support.md");
  friend Shared<Space>& shared_of(Space& space, Tag<Space> /*tag*/) { return space.*Member; }
};

#define TETHER_EXPOSE_SPACE(Space)              \
  namespace tether::detail::kokkos {            \
  Shared<Space>& shared_of(Space&, Tag<Space>); \
  }                                             \
  template struct tether::detail::kokkos::Expose<Space, &Space::m_space_instance>

template <class Space, class Stream>
class GpuSpace final : public SpaceObject {
  static_assert(
      requires(Internal<Space>& internal, Stream stream) {
        internal.m_stream = stream;
        internal.finalize();
      },
      "This Kokkos differs from those Tether knows: a GPU space's stream cannot be set. Use a "
      "version from docs/support.md");

 public:
  /// A new space on the current device's null stream.
  GpuSpace(Driver& driver, int device)
      : m_driver(driver), m_device(device), m_space(std::make_unique<Space>(Stream{})) {}
  /// A copy of someone else's. `finalizes_once` says that Kokkos ignores a second finalize().
  GpuSpace(Driver& driver, int device, const Space& foreign, bool finalizes_once)
      : m_driver(driver),
        m_device(device),
        m_space(std::make_unique<Space>(foreign)),
        m_foreign(true),
        m_finalize_early(finalizes_once && foreign != Space()) {}

  ~GpuSpace() override {
    if (shared(*m_space).use_count() > 1) return;
    const bool destroyed = run_or_report("destroying a Kokkos space", [&] {
      const DeviceScope scope(m_driver, m_device);
      m_driver.synchronize_device();
      if (m_finalize_early) finalize_off_stream();
      m_space.reset();
    });
    // After a sticky error Kokkos would abort in the destructor.
    if (!destroyed) static_cast<void>(m_space.release());
  }

  void bind(void* stream) noexcept override {
    if (!m_foreign) internal().m_stream = static_cast<Stream>(stream);
  }
  const void* identity() const noexcept override { return &internal(); }

  /// A plain space, equal to the real one, whose copies together hold `instance`.
  static Space lend(InstanceState& instance) {
    const auto& object = static_cast<const GpuSpace&>(instance.retain_space());
    Space copy = *object.m_space;
    shared(copy) = Shared<Space>(
        &object.internal(), [&instance](Internal<Space>* /*unused*/) { instance.release_space(); });
    return copy;
  }

  static Ref<InstanceState> instance_of(Runtime& runtime, const Space& space,
                                        const Placement& placement, bool finalizes_once,
                                        const Where& where) {
    const auto copy = [&](Driver& driver) -> std::unique_ptr<SpaceObject> {
      return std::make_unique<GpuSpace>(driver, placement.device, space, finalizes_once);
    };
    return InstanceState::of(runtime, space.impl_internal_space_instance(), placement, copy, where);
  }

  /// Kokkos::HIP keeps an event on the stream that last used its constant memory, and would wait
  /// for it after that stream has gone. The stream's work must have finished.
  static void forget_stream(int device, Stream stream) {
    using Statics = Internal<Space>;
    static_assert(
        requires { Statics::constantMemReusable.at(device).lock(); },
        "Tether's HIP space needs Kokkos 4.7 or later: an earlier one cannot forget a "
        "stream that is destroyed");
    const auto found = Statics::constantMemReusable.find(device);
    if (found == Statics::constantMemReusable.end()) return;
    found->second.check_if_involved_and_unlock(found->second.lock(), stream);
  }

 private:
  static Shared<Space>& shared(Space& space) noexcept { return shared_of(space, Tag<Space>{}); }
  Internal<Space>& internal() const noexcept { return *m_space->impl_internal_space_instance(); }

  /// The stream may be dead, and Kokkos may free on it. If Kokkos owns it, it needs it back.
  void finalize_off_stream() {
    const Stream stream = std::exchange(internal().m_stream, Stream{});
    internal().finalize();
    internal().m_stream = stream;
  }

  Driver& m_driver;
  int m_device;
  std::unique_ptr<Space> m_space;
  bool m_foreign = false;
  bool m_finalize_early = false;
};

}  // namespace tether::detail::kokkos

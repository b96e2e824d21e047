// SPDX-License-Identifier: Apache-2.0
// A Python module around a Kokkos routine that keeps hidden state. The routine runs on the caller's
// stream and in the caller's array, with no copy and no fence.

#include <dlpack/dlpack.h>
#include <pybind11/pybind11.h>

#include <cstdint>
#include <memory>
#include <string>
#include <tether/tether.hpp>

namespace py = pybind11;

namespace smoothing {

using Instance = tether::Instance<>;
using NativeStream = Instance::native_type;
constexpr bool on_host = std::is_same_v<tether::DefaultBackend, tether::Host>;

/// The weights for one length. Each stream makes them once.
struct Plan {
  tether::Workspace<> weights;
};

Plan make_plan(const Instance& instance, int n) {
  const auto weights = instance.workspace(n * sizeof(double));
  const auto w = weights.view<double>(n);
  Kokkos::parallel_for(
      Kokkos::RangePolicy<tether::DefaultExecutionSpace>(instance.space(), 0, n),
      KOKKOS_LAMBDA(int i) { w(i) = 1.0 * i / n; });
  return {weights};
}

/// Moves each inner element towards the mean of its neighbours, by the fraction i / n.
void smooth(const Instance& instance, double* x, int n) {
  if (n < 3) return;
  const Kokkos::RangePolicy<tether::DefaultExecutionSpace> inner(instance.space(), 1, n - 1);
  const auto w =
      instance.cached<Plan>(n, [&] { return make_plan(instance, n); })->weights.view<double>(n);
  const auto change = instance.workspace(n * sizeof(double)).view<double>(n);
  Kokkos::parallel_for(
      inner, KOKKOS_LAMBDA(int i) { change(i) = w(i) * ((x[i - 1] + x[i + 1]) / 2 - x[i]); });
  Kokkos::parallel_for(inner, KOKKOS_LAMBDA(int i) { x[i] += change(i); });
}

/// Null, the default stream, for None.
std::uintptr_t handle_of(const py::object& stream) {
  if (stream.is_none()) return 0;
  if (!py::hasattr(stream, "__cuda_stream__"))
    throw py::type_error("stream must be None, or have a __cuda_stream__ method");
  const py::tuple answer = stream.attr("__cuda_stream__")();
  const int version = answer[0].cast<int>();
  if (version != 0) {
    throw py::value_error("stream speaks version " + std::to_string(version) +
                          " of __cuda_stream__, and only version 0 is known");
  }
  return answer[1].cast<std::uintptr_t>();
}

/// What DLPack calls `stream` on a type of device. The default stream is 1 on CUDA, and 0 on ROCm.
py::object dlpack_stream(int device, std::uintptr_t stream) {
  if (device == kDLCPU) return py::none();
  const bool is_rocm = device == kDLROCM || device == kDLROCMHost;
  return py::int_(stream == 0 && !is_rocm ? 1 : stream);
}

/// Borrows the memory of `array`. Its producer makes `stream` wait for the work that fills it.
std::shared_ptr<DLManagedTensor> borrow(const py::object& array, std::uintptr_t stream) {
  if (!py::hasattr(array, "__dlpack__")) throw py::type_error("x must have a __dlpack__ method");
  const int device = py::tuple(array.attr("__dlpack_device__")())[0].cast<int>();
  if ((device == kDLCPU) != on_host)
    throw py::value_error(on_host ? "x must be in host memory" : "x must be on the GPU");
  const py::object capsule =
      array.attr("__dlpack__")(py::arg("stream") = dlpack_stream(device, stream));
  auto* tensor = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (tensor == nullptr) throw py::error_already_set();
  PyCapsule_SetName(capsule.ptr(), "used_dltensor");  // calling its deleter is now up to us
  return {tensor, [](DLManagedTensor* used) {
            if (used->deleter != nullptr) used->deleter(used);
          }};
}

tether::Event<> smooth_array(const py::object& array, const py::object& stream) {
  const std::uintptr_t handle = handle_of(stream);
  const std::shared_ptr<DLManagedTensor> held = borrow(array, handle);
  const DLTensor& x = held->dl_tensor;
  const bool is_float64 = x.dtype.code == kDLFloat && x.dtype.bits == 64 && x.dtype.lanes == 1;
  if (x.ndim != 1 || !is_float64 || x.shape[0] > INT32_MAX ||
      (x.strides != nullptr && x.shape[0] > 1 && x.strides[0] != 1)) {
    throw py::value_error("x must be a contiguous vector of fewer than 2**31 float64 values");
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the protocol passes an integer
  auto* const native = reinterpret_cast<NativeStream>(handle);
  const Instance instance{tether::StreamRef<>{native, x.device.device_id}};
  smooth(instance, static_cast<double*>(x.data) + (x.byte_offset / sizeof(double)),
         static_cast<int>(x.shape[0]));
  instance.keep_alive(held);  // the caller may drop the array at once
  return instance.record();
}

/// NumPy has no streams, so on the host this plays the part of PyTorch's or CuPy's.
struct HostStream {
  HostStream() = default;
  HostStream(const HostStream&) = delete;
  HostStream& operator=(const HostStream&) = delete;
  ~HostStream() { tether::Host::destroy_stream(queue); }

  tether::Host::native_stream queue = tether::Host::create_stream();
};

}  // namespace smoothing

PYBIND11_MODULE(smoothing, exported) {
  using namespace smoothing;
  if (!Kokkos::is_initialized()) {
    Kokkos::initialize();
    // Tether must release the arrays that it holds while the interpreter still runs.
    py::module_::import("atexit").attr("register")(py::cpp_function([] { Kokkos::finalize(); }));
  }
  exported.attr("on_host") = on_host;
  exported.def(
      "smooth", &smooth_array, py::arg("x"), py::arg("stream") = py::none(),
      "Smooths x in place, in the order of the stream, and returns an Event without waiting.");
  exported.def("_dlpack_stream", &dlpack_stream);  // so that a machine without a GPU can test it
  exported.def("plans_made", [] { return tether::stats().resource_misses; });
  exported.def("collect", &tether::collect, "Releases the arrays whose work has finished.");
  py::class_<tether::Event<>>(exported, "Event")
      .def("done", &tether::Event<>::done)
      .def("wait", &tether::Event<>::wait, py::call_guard<py::gil_scoped_release>());
  if (!on_host) return;
  py::class_<HostStream>(exported, "HostStream")
      .def(py::init())
      .def("__cuda_stream__", [](const HostStream& stream) {
        return py::make_tuple(0, reinterpret_cast<std::uintptr_t>(stream.queue));
      });
}

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "cuda_calls.hpp"
// After the macros of that header.
#include "../gpu/gpu_graphs.hpp"

namespace tether::detail::cuda_backend {

class CudaGraphs final : public GpuGraphs {
 public:
  /// Without the flag, all kernels would run with the priority of the launching stream.
  CudaGraphs() { m_instantiate_flags = cudaGraphInstantiateFlagUseNodePriority; }

  bool knows_memory(const void* address) override {
    cudaPointerAttributes attributes{};
    TETHER_CALL(PointerGetAttributes, &attributes, address);
    return attributes.type != cudaMemoryTypeUnregistered;
  }

 private:
  /// This also covers the work of libraries, whose calls Tether does not see.
  void inspect(cudaGraph_t graph, std::size_t count, GraphInspector& inspector) override {
    for (cudaGraphNode_t node : nodes_of(graph, count)) {
      cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
      // The runtime has no name for some kinds of node that libraries add through the driver.
      if (cudaGraphNodeGetType(node, &type) != cudaSuccess) {
        clear_last_error();
      } else if (type == cudaGraphNodeTypeKernel) {
        inspect_kernel(node, inspector);
      } else if (type == cudaGraphNodeTypeMemcpy) {
        cudaMemcpy3DParms copy{};
        TETHER_CALL(GraphMemcpyNodeGetParams, node, &copy);
        inspector.has_copy(copy.dstPtr.ptr, copy.srcPtr.ptr);
      } else if (type == cudaGraphNodeTypeMemset) {
        cudaMemsetParams fill{};
        TETHER_CALL(GraphMemsetNodeGetParams, node, &fill);
        inspector.has_arguments(std::as_bytes(std::span(&fill.dst, 1)));
      }
    }
  }

  /// The runtime knows only the kernels that were registered with it, so this asks the driver.
  void inspect_kernel(cudaGraphNode_t node, GraphInspector& inspector) {
    CUDA_KERNEL_NODE_PARAMS kernel{};
    if (m_parameter == nullptr || m_kernel_of(node, &kernel) != CUDA_SUCCESS) return;
    const char* name = nullptr;
    if (m_name_of(&name, kernel.func) == CUDA_SUCCESS) inspector.has_kernel(name);
    if (kernel.kernelParams == nullptr) return;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    for (std::size_t index = 0; m_parameter(kernel.func, index, &offset, &bytes) == CUDA_SUCCESS;
         ++index)
      inspector.has_arguments({static_cast<const std::byte*>(kernel.kernelParams[index]), bytes});
  }

  Capture capture_of(cudaStream_t stream) override {
    Capture capture;
    TETHER_CALL(StreamGetCaptureInfo, stream, &capture.status, &capture.id, &capture.graph);
    return capture;
  }

  using KernelOf = CUresult(CUgraphNode, CUDA_KERNEL_NODE_PARAMS*);
  using NameOf = CUresult(const char**, CUfunction);
  using Parameter = CUresult(CUfunction, std::size_t, std::size_t*, std::size_t*);
  KernelOf* m_kernel_of = entry_point<KernelOf>("cuGraphKernelNodeGetParams");
  NameOf* m_name_of = entry_point<NameOf>("cuFuncGetName");
  Parameter* m_parameter = entry_point<Parameter>("cuFuncGetParamInfo");  // the newest: CUDA 12.4
};

}  // namespace tether::detail::cuda_backend

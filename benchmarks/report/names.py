# SPDX-License-Identifier: Apache-2.0
"""The variants, and the work of programs other than tether_bench, in plain words."""

VARIANTS = {
    "tether": "Tether",
    "kokkos": "stock Kokkos",
    "stock": "the unchanged program",
    "cache": "tether-run",
    "no_wait": "tether-run --no-wait",
    "batch": "tether-run --batch",
    "direct": "Tether without a graph",
    "preallocated": "preallocated buffers",
    "kokkos_graph": "Kokkos::Graph",
    "cuda": "plain CUDA",
    "cuda_graph": "a plain CUDA graph",
    "malloc_async": "cudaMallocAsync",
    "rmm": "RMM's pool",
    "tether_on_driver_pool": "Tether on a driver pool",
    "tether_one_thread": "Tether on one thread",
}

# Whole programs, which come from outside this project.
APPLICATIONS = {
    "cloverleaf_240": "CloverLeaf, 240² cells, 300 steps",
    "cloverleaf_240_staged": "CloverLeaf, 240² cells, with staging copies",
    "cloverleaf_960": "CloverLeaf, 960² cells, 100 steps",
    "tealeaf_256": "TeaLeaf, 256² cells, 10 steps",
    "lulesh_30": "LULESH, 30³ cells, 300 steps",
    "athenak_4096": "AthenaK's shock tube, 4,096 cells, 1,200 steps",
}

EXAMPLES = {
    "demo": "The demo: a step of heat problems on 8 streams",
    "multi_patch": "A step of eight patches with halos",
    "mpi_heat": "A step of heat with MPI in three then_host calls, one rank",
    "nccl_heat": "The same with NCCL",
    "mpi_conjugate_gradients": "Conjugate gradients with sums by MPI, 32³, one rank",
}

TRACES = {
    "grow_beside_busy_stream": "Grow 1% a step",
    "shrink_beside_busy_stream": "Shrink 1% a step",
    "peak_early_beside_busy_stream": "Peak early",
    "mixed_beside_busy_stream": "Mixed lifetimes",
}

UNMODIFIED = {
    "arborx_build_and_query.20000.threads:8": "ArborX: 20,000 points from each of 8 threads",
    "arborx_build_and_query.1000000": "ArborX: a million points",
    "pytorch_training_step.uncached": "PyTorch: a training step, with its own cache off",
    "pytorch_training_step.cached": "The same with its cache",
    "cupy_stencil.uncached": "CuPy: a stencil, with its own pool off",
    "cupy_stencil.cached": "The same with its pool",
    "sort_1MB": "Kokkos::sort of 1 MB",
    "thrust_sort_1MB": "Thrust's sort of 1 MB",
    "view_1MB": "Make and drop a 1 MB View",
    "wrap_stream": "Make and drop a space on your stream",
    "cublas_handle": "Make and destroy a cuBLAS handle",
    "cufft_plan": "Make and destroy a cuFFT plan",
    "cublas_gemm_4096": "cuBLAS: a gemm of order 4,096",
    "cublas_axpy_50": "cuBLAS: 50 short kernels",
    "steps_preallocated": "Long kernels that allocate nothing",
    "short_kernels.one_stream": "100 short kernels and a fence",
    "short_kernels.four_streams": "The same on each of 4 streams",
    "kernel_per_thread.threads:4": "The same from 4 threads, each with its own kernel",
    "short_kernels.same_on_each_thread.threads:4": "The same from 4 threads that share a kernel",
    "kernels_with_3KB_of_arguments": "100 kernels with 3 KB of arguments",
    "two_kernels_and_a_sum": "Two kernels and a sum that the host waits for",
    "kernels_between_copies.16384": "20 rounds of a fill, a kernel and a copy, of 128 KB",
    "kernels_between_copies.8388608": "The same with 64 MB",
    "kernels_beside_host_work.3": "20 kernels, each beside 3 µs of host work",
    "kernels_beside_host_work.10": "The same with 10 µs",
    "kernels_beside_host_work.100": "The same with 100 µs",
    "beside_100ms.drop": "Drop a View beside a 100 ms kernel",
    "beside_100ms.sort": "Sort beside a 100 ms kernel",
}


def variant_name(variant: str) -> str:
    return VARIANTS.get(variant, variant)


def has_no_speedup(work: str) -> bool:
    """The stock version waits for another stream's kernel, so a ratio only tells its length."""
    return "beside_100ms" in work

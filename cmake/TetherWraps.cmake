# SPDX-License-Identifier: Apache-2.0
# Kokkos has no hook for a few calls that Tether must see. The linker's --wrap sends those calls to
# Tether, in every program and library that links it.

set(wrapped "")
if(Kokkos_VERSION VERSION_LESS 4)
  # Atomic View counts, from core/src/kokkos/atomic_counts.cpp, and atomic Kokkos::atomic_add.
  list(APPEND wrapped _ZN6Kokkos4Impl22SharedAllocationRecordIvvE9incrementEPS2_
                      _ZN6Kokkos4Impl22SharedAllocationRecordIvvE9decrementEPS2_)
  target_compile_definitions(tether PUBLIC KOKKOS_ENABLE_GNU_ATOMICS)
endif()

# A GPU space's fence, scratch memory and launches, from core/src/kokkos/gpu_wraps.hpp.
set(fence 5fenceERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
if(TETHER_DEFAULT_BACKEND STREQUAL "Cuda")
  list(APPEND wrapped cudaMemcpyToSymbol __cudaPushCallConfiguration cudaMemcpyAsync cudaMemsetAsync
       _ZNK6Kokkos4Cuda${fence} _ZN6Kokkos4Impl12CudaInternal25resize_team_scratch_spaceEilb
       _ZN6Kokkos4Impl27cuda_internal_scratch_spaceERKNS_4CudaEm _ZN6Kokkos4Impl27cuda_internal_scratch_flagsERKNS_4CudaEm
       _ZN6Kokkos4Impl29cuda_internal_scratch_unifiedERKNS_4CudaEm)
elseif(TETHER_DEFAULT_BACKEND STREQUAL "Hip")
  list(APPEND wrapped hipMemcpyToSymbol __hipPushCallConfiguration hipMemcpyAsync hipMemsetAsync
       _ZNK6Kokkos3HIP${fence} _ZN6Kokkos4Impl11HIPInternal25resize_team_scratch_spaceEilb
       _ZN6Kokkos4Impl26hip_internal_scratch_spaceERKNS_3HIPEm _ZN6Kokkos4Impl26hip_internal_scratch_flagsERKNS_3HIPEm)
elseif(TETHER_DEFAULT_BACKEND STREQUAL "Sycl")
  target_sources(tether PRIVATE backends/sycl/wraps.cpp)
  set(members 23get_indirect_kernel_memEv 12USMObjectMemILN4sycl3_V13usm5allocE0EE7reserveEm
              13scratch_spaceEm 13scratch_flagsEm 12scratch_hostEm 25resize_team_scratch_spaceEilb
              27register_team_scratch_eventEiN4sycl3_V15eventE)
  list(TRANSFORM members PREPEND _ZN6Kokkos4Impl12SYCLInternal)
  list(APPEND wrapped ${members} _ZNK6Kokkos4SYCL${fence} _ZN6Kokkos4Impl17DeepCopyAsyncSYCLERKNS_4SYCLEPvPKvm
       _ZN4sycl3_V15queue6memsetEPvimRKNS0_6detail13code_locationE)
endif()

foreach(name IN LISTS wrapped)
  # A static Kokkos comes later in the link than Tether, and may be the first to need the wrapper.
  target_link_options(tether PUBLIC "$<HOST_LINK:LINKER:--wrap=${name};LINKER:--undefined=__wrap_${name}>")
endforeach()

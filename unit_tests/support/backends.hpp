// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <tether/tether.hpp>

#include "native_api.hpp"

#ifdef TETHER_ENABLE_CUDA
#define TETHER_TEST_CUDA , tether::Cuda
#else
#define TETHER_TEST_CUDA
#endif
#ifdef TETHER_ENABLE_HIP
#define TETHER_TEST_HIP , tether::Hip
#else
#define TETHER_TEST_HIP
#endif
#ifdef TETHER_ENABLE_SYCL
#define TETHER_TEST_SYCL , tether::Sycl
#else
#define TETHER_TEST_SYCL
#endif

namespace tether::test {

using Backends = testing::Types<Host TETHER_TEST_CUDA TETHER_TEST_HIP TETHER_TEST_SYCL>;
using BackendsWithNullStream = testing::Types<Host TETHER_TEST_CUDA TETHER_TEST_HIP>;
/// Those with space() and memory spaces.
using SpaceBackends = std::conditional_t<std::is_same_v<DefaultBackend, Host>, testing::Types<Host>,
                                         testing::Types<Host, DefaultBackend>>;

template <class B>
inline constexpr bool is_host = std::is_same_v<B, Host>;
/// AMD's rules: no stream ids, and events die with their stream.
template <class B>
inline constexpr bool is_hip = std::is_same_v<B, Hip>;
/// Counted streams, none of them null, and no driver pools or graphs that hold objects.
template <class B>
inline constexpr bool is_sycl = std::is_same_v<B, Sycl>;

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool under_asan = true;
#else
inline constexpr bool under_asan = false;
#endif
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
inline constexpr bool per_thread_build = true;
#else
inline constexpr bool per_thread_build = false;
#endif
#ifdef KOKKOS_ENABLE_IMPL_CUDA_UNIFIED_MEMORY
inline constexpr bool unified_build = true;
#else
inline constexpr bool unified_build = false;
#endif
/// With bounds checks, Kokkos fences after each launch on a GPU.
template <class B>
#ifdef KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK
inline constexpr bool launches_wait = !is_host<B> && !is_sycl<B>;
#else
inline constexpr bool launches_wait = false;
#endif
/// What a View takes beyond its elements.
template <class B>
inline constexpr std::size_t view_header = is_host<B> ? 0 : detail::kokkos::header_bytes;

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;

}  // namespace tether::test

#define EXPECT_MENTIONS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)
#define EXPECT_ERROR(statement, part) \
  EXPECT_MENTIONS(tether::test::error_of([&] { statement; }), part)

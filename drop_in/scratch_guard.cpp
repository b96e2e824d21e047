// SPDX-License-Identifier: Apache-2.0
#include "scratch_guard.hpp"

namespace tether::drop_in {
namespace {

constinit Function g_get_kernel_attributes{"hipFuncGetAttributes"};
constinit Function g_get_module_kernel_attribute{"hipFuncGetAttribute"};
constinit Function g_get_device_attribute{"hipDeviceGetAttribute"};

// HIP's numbers for the attributes.
constexpr int local_size_bytes = 3;
constexpr int threads_per_multiprocessor = 57;
constexpr int multiprocessor_count = 63;

/// hipFuncAttributes.
struct KernelAttributes {
  int binary_version = 0;
  int cache_mode = 0;
  std::size_t constant_bytes = 0;
  std::size_t private_bytes = 0;
  std::array<Word, 32> others{};  // with room for later releases
};

std::size_t private_bytes_of_kernel(Vendor& vendor, Word kernel) {
  KernelAttributes attributes;
  vendor.call_quietly(g_get_kernel_attributes, &attributes, kernel);
  return attributes.private_bytes;
}

std::size_t private_bytes_of_module_kernel(Vendor& vendor, Word kernel) {
  int bytes = 0;
  vendor.call_quietly(g_get_module_kernel_attribute, &bytes, local_size_bytes, kernel);
  return bytes;
}

/// The runtime allocates scratch for all the threads that the device can hold at once.
std::size_t resident_threads(Vendor& vendor, int device) {
  int multiprocessors = 0;
  int threads = 0;
  vendor.call_quietly(g_get_device_attribute, &multiprocessors, multiprocessor_count, device);
  vendor.call_quietly(g_get_device_attribute, &threads, threads_per_multiprocessor, device);
  return static_cast<std::size_t>(multiprocessors) * threads;
}

}  // namespace

void ScratchGuard::before_launch(Word kernel) {
  if (!m_cache.enabled) return;
  note_kernel(kernel, private_bytes_of_kernel);
  make_room();
}

void ScratchGuard::before_module_launch(Word kernel) {
  if (!m_cache.enabled) return;
  note_kernel(kernel, private_bytes_of_module_kernel);
  make_room();
}

void ScratchGuard::before_graph_launch() {
  if (m_cache.enabled) make_room();
}

void ScratchGuard::note_kernel(Word kernel, PrivateBytes* private_bytes) {
  std::unique_lock lock(m_mutex);
  forget_if_memory_changed();
  if (m_known_kernels.contains(kernel)) return;
  lock.unlock();
  const std::size_t bytes = private_bytes(m_cache.vendor, kernel);
  lock.lock();
  m_known_kernels.insert(kernel);
  if (bytes <= m_most_private_bytes) return;
  m_most_private_bytes = bytes;
  m_checked_devices.clear();
}

void ScratchGuard::make_room() {
  std::unique_lock lock(m_mutex);
  const std::size_t private_bytes = m_most_private_bytes;
  // Freeing waits for the device, which would invalidate a capture.
  if (private_bytes == 0 || m_cache.sees_a_capture()) return;
  lock.unlock();
  Vendor& vendor = m_cache.vendor;
  int device = 0;
  if (vendor.call_quietly(vendor.get_device, &device) != success) return;
  lock.lock();
  forget_if_memory_changed();
  if (m_checked_devices.contains(device)) return;
  const std::uint64_t epoch = m_epoch;
  lock.unlock();

  if (!m_cache.has_device_blocks(device)) return;
  std::size_t unused = 0;
  std::size_t total = 0;
  if (vendor.call_quietly(vendor.memory_info, &unused, &total) != success) return;
  if (unused < private_bytes * resident_threads(vendor, device)) {
    m_cache.release();
    return;
  }
  lock.lock();
  if (epoch == m_epoch && private_bytes == m_most_private_bytes) m_checked_devices.insert(device);
}

void ScratchGuard::forget_if_memory_changed() {
  const std::uint64_t epoch = m_cache.memory_epoch();
  if (epoch == m_epoch) return;
  m_epoch = epoch;
  m_known_kernels.clear();
  m_checked_devices.clear();
}

}  // namespace tether::drop_in

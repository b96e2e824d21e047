#pragma once

// Every number that trades speed against memory or waiting. The times are an H100's.

#include <chrono>
#include <cstddef>

namespace tether::detail::tuning {

using namespace std::chrono_literals;
inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;

// Slabs

/// The driver's page. Small blocks share slabs of this size, so they waste what they would there.
inline constexpr std::size_t shared_slab = 2 * MiB;
/// At least four fit in a shared slab, so a full one wastes under a quarter.
inline constexpr std::size_t largest_small_block = shared_slab / 4;
/// A large slab is rounded up by at most this part, so that sizes which jitter share it.
inline constexpr std::size_t rounding_divisor = 16;
/// A block fits a slab that is this part larger, and a growing one gets that much headroom.
inline constexpr std::size_t headroom_divisor = 4;
/// What a pool may reserve beyond 1.5 times its peak need: small programs never reach the bound.
inline constexpr std::size_t bound_allowance = 256 * MiB;
/// Less than this in empty slabs is not worth a wait for the device.
inline constexpr std::size_t least_worth_returning = 32 * MiB;
/// The part of a device that may lie unused behind large blocks, where nobody else can have it.
inline constexpr std::size_t slack_divisor = 16;
/// The part of a device that a default pool may cache, or leave pending behind unrelated work.
inline constexpr std::size_t device_share_divisor = 4;
/// What a pool caches on top of a driver pool of Tether's, which caches the rest for everyone.
inline constexpr std::size_t cached_above_driver_pool = 256 * MiB;
/// More sizes than this between two calls of release_unused() are no loop.
inline constexpr std::size_t remembered_sizes = 1024;

// Caches

/// A routine rarely has more temporaries, and each request searches them.
inline constexpr std::size_t blocks_per_stream = 32;
/// Threads beyond this many share caches.
inline constexpr std::size_t thread_caches = 16;
/// A larger block's kernel takes far longer than the arena's lock.
inline constexpr std::size_t largest_thread_cached_block = 4 * MiB;
/// A thread with more sizes repeats nothing, and merging serves it better.
inline constexpr std::size_t sizes_per_thread = 16;
/// Locks of a pointer table: twice the threads that usually drive one device.
inline constexpr std::size_t pointer_table_parts = 16;
/// The manual promises these two.
inline constexpr std::size_t resources_per_stream = 32;
inline constexpr std::size_t idle_borrowed_streams = 64;
/// A native stream takes 4 µs to create, and an event 0.5 µs.
inline constexpr std::size_t spare_native_streams = 64;
inline constexpr std::size_t spare_events = 256;
/// Streams kept whole with their Kokkos objects. One mark answers for this many calls of create.
inline constexpr std::size_t spare_streams = 16;
/// Kokkos aborts on a full device, so below this much free memory Tether first returns its own.
inline constexpr std::size_t room_for_kokkos_object = 64 * MiB;

// Collection

/// A mark costs about 3 µs, so allocations share one among this many dropped blocks,
inline constexpr std::size_t blocks_per_mark = 64;
/// or among this part of the cap, so that several marks are in flight when the cap is reached.
inline constexpr std::size_t marks_per_cap = 4;
/// From this many dropped streams, one mark costs less than asking each.
inline constexpr int streams_worth_a_mark = 8;
/// Taking turns keeps the cost of a collection apart from the number of streams.
inline constexpr std::size_t streams_polled_in_turn = 4;
/// Chains of holders are shorter. Without a limit, other threads could keep one call collecting.
inline constexpr int collection_rounds = 16;
/// Destructors that wait for the device share one wait among this many.
inline constexpr std::size_t deferred_objects = 16;
/// Dropped streams with work in flight, each with 2 MB of Kokkos scratch. A borrowed one cannot be
/// asked, and so also waits for unrelated work.
inline constexpr std::size_t dropped_own_streams = 256;
inline constexpr std::size_t dropped_borrowed_streams = 4096;

// Waiting

/// How long an idle device may take to finish a mark, by itself and through a helper thread.
inline constexpr auto native_mark_latency = 50us;
inline constexpr auto thread_mark_latency = 1000us;
/// However large they are, so many temporaries may be in flight for idle streams to overlap.
inline constexpr std::size_t overlapping_temporaries = 8;
/// Beyond that, the cap doubles each time this passes with no mark finishing. It is several times
/// what a quarter of the cap takes to stream through memory.
inline constexpr auto gpu_patience = 1000us;
inline constexpr auto host_patience = 25000us;
/// A wait polls the GPU this often, as the driver's own does, and later sleeps between polls.
inline constexpr auto poll_interval = 5us;
inline constexpr auto spinning_time = 20ms;
inline constexpr auto sleep_interval = 20us;
/// On the host each poll takes a core from the work, so they thin out.
inline constexpr auto longest_host_sleep = 500us;
/// Others stand back this long for a thread that is out of memory, which may be running user code.
inline constexpr auto longest_turn = 1s;
/// A wait that the user did not ask for looks like a hang after this long.
inline constexpr auto report_wait_after = 5s;

// SYCL

/// Contexts beside the devices' default ones. Each has pools and caches of its own.
inline constexpr std::size_t other_sycl_contexts = 16;
/// Room for a kernel's arguments; CUDA allows as much.
inline constexpr std::size_t sycl_functor_bytes = 4 * KiB;

// The host back end

/// Like a GPU's launch queue, this bounds how far a caller runs ahead.
inline constexpr std::size_t host_queue_depth = 4096;
/// Sleeping and waking cost several microseconds, more than many kernels take.
inline constexpr int host_yields_before_sleep = 100;
/// A worker that looks more often slows the launches, and takes work from a caller about to wait.
inline constexpr int host_yields_between_looks = 4;
/// Finished tasks hold Views, but looking for them costs more than a launch.
inline constexpr std::size_t host_launches_per_reap = 16;
/// After this long without a launch, that cost does not show.
inline constexpr auto host_pause_before_reap = 20us;
/// How far a caller runs ahead in a default pool, so that temporaries stay in the processor's
/// cache. With less for each instance, their workers take turns too often.
inline constexpr std::size_t warm_bytes_per_instance = 2 * MiB;
/// However large, one temporary is in use and the next is queued.
inline constexpr std::size_t warm_blocks_per_core = 2;
/// A caller waits no longer than this for each pending MB: about what fresh pages would cost it.
inline constexpr auto host_time_per_mib = 250us;
/// The queue's depth bounds smaller Views that kernels hold; larger ones count at the cap.
inline constexpr std::size_t least_counted_host_view = 64 * KiB;

}  // namespace tether::detail::tuning

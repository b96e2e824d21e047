# SPDX-License-Identifier: Apache-2.0
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree


def timing(name, seconds, **more):
    return {"name": name, "run_name": name + "/real_time", "family_index": 0,
            "items_per_second": 1 / seconds, "cold_s": 0.002, "peak_bytes": 2**21, **more}


def runs(name, *seconds):
    return [timing(f"Cuda/{name}", each) for each in seconds]


def results(*timings, device="card", **more):
    context = {"tether_version": "1.0.0", "kokkos_version": "5.0.2", "compiler": "12",
               "device_Cuda": device, "first_use_s_Cuda": "0.01", **more}
    return json.dumps({"context": context, "benchmarks": timings}).encode()


def pair(work, ours, theirs):
    return timing(f"Cuda/{work}/tether", ours), timing(f"Cuda/{work}/kokkos", theirs)


class Report(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def report(self, *contents, chart="chart.svg", flags=()):
        files = [self.folder / f"{index}.json" for index in range(len(contents))]
        for file, content in zip(files, contents):
            if content is not None:
                file.write_bytes(content)
        command = [sys.executable, "-B", Path(__file__).parent, *files, *flags]
        return subprocess.run([*command, "--chart", self.folder / chart],
                              capture_output=True, encoding="utf-8")

    def words_in(self, chart):
        return list(ElementTree.parse(self.folder / chart).getroot().itertext())

    def test_gives_the_ratio_of_medians_with_its_spread_beside_its_target(self):
        mean = timing("Cuda/view_1MB/tether", 4e-6, aggregate_name="mean")
        output = self.report(results(*runs("view_1MB/tether", 1e-6, 2e-6, 9e-6), mean,
                                     *runs("view_1MB/kokkos", 1e-4, 1.002e-4, 1.01e-4),
                                     *pair("view_4KB", 1e-6, 2e-5))).stdout
        self.assertIn("| view_1MB | Tether | stock Kokkos | 2.0 µs (1.0–9.0) | 100 µs (100–101) | "
                      "50 (11–100) | 100 **missed** | 2.0 ms / 2.0 ms | 2 / 2 |", output)
        self.assertIn("| 20 | 15 |", output)

    def test_a_wide_spread_leaves_two_digits(self):
        output = self.report(results(*runs("a/tether", 1, 1, 1),
                                     *runs("a/kokkos", 15000, 28766, 39000))).stdout
        self.assertIn("| 29,000 (15,000–39,000) |", output)

    def test_a_file_with_only_aggregates_has_no_spread(self):
        output = self.report(results(timing("Cuda/a/tether", 2, aggregate_name="median"),
                                     timing("Cuda/a/tether", 9, aggregate_name="stddev"),
                                     timing("Cuda/a/kokkos", 4, aggregate_name="median"))).stdout
        self.assertIn("| 2.0 s | 4.0 s | 2.0 |", output)

    def test_pennycooks_metric_is_a_harmonic_mean_and_zero_without_a_platform(self):
        first = results(*pair("rk3_32", 1, 3), timing("Cuda/rk3_32/cuda_graph", 1))
        output = self.report(first, results(*pair("rk3_32", 4, 1), device="other"),
                             flags=["--cascade", self.folder / "cascade.svg"]).stdout
        for row in ("replay | 100% | 25% | 40%", "stock Kokkos | 33% | 100% | 50%",
                    "a plain CUDA graph | 100% | none | 0%"):
            self.assertIn(f"| Shallow water, 32² | {row} |", output)
        self.assertIn("B: Cuda on other", " ".join(self.words_in("cascade.svg")))

    def test_efficiency_against_the_best_measured_bandwidth(self):
        def machine(seconds):
            return results(timing("Cuda/rk3_1400/tether", seconds, item_bytes=1e9),
                           timing("Cuda/rk3_1400/kokkos", 9, item_bytes=1e9),
                           timing("Cuda/copy_1GB/kokkos", 1, item_bytes=1e9),
                           timing("Cuda/triad_1GB/kokkos", 1, item_bytes=2e9),
                           peak_bandwidth_Cuda="4e9", device=str(seconds))
        output = self.report(machine(1), machine(2), machine(2)).stdout
        self.assertIn("| Shallow water, 1400² | replay | 50% | 25% | 33% |", output)
        self.assertIn("| triad | stock Kokkos | 2.0 | 50% |", output)

    def test_a_sweep_is_in_the_order_of_sizes(self):
        content = results(*pair("rk3_128", 4, 4), *pair("rk3_32", 1, 3),
                          timing("Cuda/rk3_32/batch", 2))
        output = self.report(content, flags=["--sweep", self.folder / "sweep.svg"]).stdout
        self.assertIn("| 32 | 3.0 s | 1.5 | 3.0 |\n| 128 | 4.0 s |  | 1.0 |", output)
        self.assertIn("tether-run --batch", self.words_in("sweep.svg"))

    def test_a_chart_without_its_rows_names_the_cause(self):
        for flag, cause in (("--sweep", "no such rows"), ("--cascade", "two platforms")):
            outcome = self.report(results(*pair("a", 1, 2)), flags=[flag, self.folder / "b.svg"])
            self.assertEqual(outcome.returncode, 1)
            self.assertIn(cause, outcome.stderr)

    def test_a_baseline_shows_a_slip_but_not_noise_or_a_slower_machine(self):
        def release(slipped, noisy, scale):
            times = {"slipped/tether": slipped, "noisy/tether": noisy, "same/tether": (1, 1),
                     "slipped/kokkos": (8, 8), "noisy/kokkos": (8, 8), "same/kokkos": (8, 8)}
            return results(*(each for name, seconds in times.items()
                             for each in runs(name, *(scale * time for time in seconds))))
        (self.folder / "old.json").write_bytes(release((1, 1), (1, 2), 1))
        flags = ["--baseline", self.folder / "old.json"]
        rows = self.report(release((2, 2), (1.5, 2.5), 3), flags=flags).stdout.splitlines()[-3:]
        self.assertRegex(rows[0], r"^\| slipped .*-50% \| \*\*slower\*\* \|$")
        self.assertRegex(rows[1], r"^\| noisy .*-25% \|  \|$")
        self.assertRegex(rows[2], r"^\| same .*0% \|  \|$")
        self.assertIn("no comparison in common",
                      self.report(results(*pair("other", 1, 2)), flags=flags).stderr)

    def test_shows_the_memory_that_each_allocator_held(self):
        rows = [timing(f"Cuda/grow_beside_busy_stream/{name}", 1, live_MB=10, bound_MB=276,
                       held_MB=held) for name, held in (("tether", 20), ("rmm", 64))]
        self.assertIn("| Grow 1% a step | 10 | 276 | 20 | 64 |", self.report(results(*rows)).stdout)

    def test_the_manual_has_the_tables_of_the_stored_results(self):
        root = Path(__file__).parents[2]
        stored = [path.read_bytes() for path in sorted(root.glob("benchmarks/results/*.json"))]
        manual = (root / "docs/results.md").read_text(encoding="utf-8")
        self.assertEqual(self.report(*stored, flags=["--summary"]).stdout, manual)

    def test_names_the_build(self):
        output = self.report(results(*pair("a", 1, 2), flags="-O3", host_threads="4",
                                     kokkos_options="CUDA HOPPER90")).stdout
        self.assertIn("Flags: -O3. Kokkos's options: CUDA HOPPER90. Host threads: 4. "
                      "IMPL_CUDA_MALLOC_ASYNC is off.", output)

    def test_a_filtered_run_is_shown_without_ratios(self):
        output = self.report(results(timing("Cuda/launch/kokkos", 1e-6))).stdout
        self.assertIn("nothing to compare: launch (kokkos) 1.0 µs", output)

    def test_labels_stay_text(self):
        output = self.report(results(*pair("a|b", 1, 2), device="<b>*x*\n&\x1b")).stdout
        self.assertIn(r"## Cuda on \<b\>\*x\* \& ", output)
        self.assertIn(r"| a\|b |", output)
        self.assertIn("Cuda on <b>*x* & : all rows", self.words_in("chart.svg"))

    def test_reads_what_editors_and_shells_save(self):
        clean = results(*pair("launch", 1, 2))
        for encoding in ("utf-8-sig", "utf-16"):
            self.assertEqual(self.report(clean.decode().encode(encoding)).stdout,
                             self.report(clean).stdout)

    def test_names_the_file_and_what_is_wrong_with_it(self):
        for content, cause in [
                (None, "No such file"), (b"", "not JSON"), (results()[:-9], "cut short"),
                (b"\xff\xd8\xff", "not JSON"), (b"[1]", "not a JSON object"),
                (b'{"context": {}, "benchmarks": []}', "lacks 'tether_version'"),
                (results(), "no timings"),
                (results(timing("Cuda/launch/tether", -1)), "items_per_second")]:
            with self.subTest(cause):
                outcome = self.report(content)
                self.assertEqual(outcome.returncode, 1)
                self.assertRegex(outcome.stderr, r"^report: .*0\.json")
                self.assertIn(cause, outcome.stderr)

    def test_a_failed_or_skipped_row_is_listed_and_the_rest_goes_on(self):
        failed = timing("Cuda/launch/tether", 1, error_occurred=True, error_message="wrong *sum*")
        skipped = timing("Cuda/copy_1GB/kokkos", 1, skipped=True, skip_message="no room")
        del failed["items_per_second"], skipped["cold_s"]
        outcome = self.report(results(failed, skipped, *pair("view_1MB", 1, 2)))
        self.assertEqual(outcome.returncode, 0)
        for text in (r"launch (tether): wrong \*sum\*", "copy_1GB (kokkos): no room",
                     "| view_1MB |"):
            self.assertIn(text, outcome.stdout)

    def test_the_summary_has_the_main_rows_in_plain_words_and_every_miss(self):
        content = results(*pair("view_1MB", 1, 2), *pair("unlisted", 1, 2), *pair("view_4KB", 1, 2))
        output = self.report(content, flags=["--summary"]).stdout
        self.assertIn("| Make and drop a 1 MB View | stock Kokkos | 1.0 s | 2.0 s | 2.0 | "
                      "100 **missed** |", output)
        self.assertIn("| view_4KB |", output)
        self.assertNotIn("unlisted", output)
        self.assertIn("2.0×, missed", self.words_in("chart.svg"))

    def test_a_wait_for_another_kernel_gives_no_speedup(self):
        output = self.report(results(*pair("drop_view_beside_100ms", 1e-6, 0.1))).stdout
        self.assertIn("| 1.0 µs | 100 ms |  |  |", output)

    def test_results_of_the_first_release_open_whole(self):
        stored = Path(__file__).with_name("released_results.json").read_bytes()
        output = self.report(stored).stdout
        self.assertIn("Tether 1.0.0", output)
        for entry in json.loads(stored)["benchmarks"]:
            self.assertIn(f"| {entry['run_name'].split('/')[1]} |", output)

    def test_the_chart_cannot_overwrite_results(self):
        content = results(*pair("launch", 1, 2))
        self.assertIn("must end in .svg", self.report(content, chart="0.json").stderr)
        self.assertEqual((self.folder / "0.json").read_bytes(), content)

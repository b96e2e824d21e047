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


def results(*timings, device="card"):
    context = {"tether_version": "1.0.0", "kokkos_version": "5.0.2", "compiler": "12",
               "device_Cuda": device, "first_use_s_Cuda": "0.01"}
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

    def test_gives_the_ratio_of_medians_beside_its_target(self):
        ours = [timing("Cuda/view_1MB/tether", seconds) for seconds in (1e-6, 2e-6, 9e-6)]
        mean = timing("Cuda/view_1MB/tether", 4e-6, aggregate_name="mean")
        output = self.report(results(*ours, mean, timing("Cuda/view_1MB/kokkos", 1e-4),
                                     *pair("view_4KB", 1e-6, 2e-5))).stdout
        self.assertIn("| view_1MB | kokkos | 2.00 µs | 100 µs | 50.0 | 100 **missed** | "
                      "2.00 ms / 2.00 ms | 2 / 2 |", output)
        self.assertIn("| 20.0 | 15 |", output)

    def test_portability_is_the_harmonic_mean_over_machines(self):
        output = self.report(results(*pair("launch", 1, 3), *pair("only_here", 2, 1)),
                             results(*pair("launch", 4, 1))).stdout
        self.assertIn("| launch | 100% | 25% | 40% |", output)
        self.assertIn("| only_here | 50% |  | 50% |", output)

    def test_a_filtered_run_is_shown_without_ratios(self):
        output = self.report(results(timing("Cuda/launch/kokkos", 1e-6))).stdout
        self.assertIn("nothing to compare: launch (kokkos) 1.00 µs", output)

    def test_labels_stay_text(self):
        output = self.report(results(*pair("a|b", 1, 2), device="<b>*x*\n&\x1b")).stdout
        self.assertIn(r"### Cuda on \<b\>\*x\* \& ", output)
        self.assertIn(r"| a\|b |", output)
        self.assertIn("Cuda on <b>*x* & ", ElementTree.parse(self.folder / "chart.svg")
                      .getroot().itertext())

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

    def test_the_summary_has_the_main_rows_in_plain_words(self):
        output = self.report(results(*pair("view_1MB", 1, 2), *pair("other", 1, 2)),
                             flags=["--summary"]).stdout
        self.assertIn("| Make and drop a 1 MB View | Kokkos | 1.00 s | 2.00 s | 2.00 |", output)
        self.assertNotIn("other |", output.replace("The other", ""))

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

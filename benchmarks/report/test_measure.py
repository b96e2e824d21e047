# SPDX-License-Identifier: Apache-2.0
import json
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

REPORT = Path(__file__).parent
CONTEXT = {"tether_version": "1", "kokkos_version": "5", "compiler": "12", "device_Cuda": "card",
           "executable": "/home/someone/bench", "host_name": "someone's"}


def printing(*rows):
    return shlex.join(["echo", json.dumps({"context": CONTEXT, "benchmarks": rows})])


class Measure(unittest.TestCase):
    def setUp(self):
        self.output = Path(self.enterContext(tempfile.TemporaryDirectory())) / "results.json"

    def python(self, *arguments):
        return subprocess.run([sys.executable, "-B", *arguments], capture_output=True,
                              encoding="utf-8")

    def measure(self, **commands):
        runs = [word for variant, command in commands.items()
                for word in ("--run", variant.replace("own", ""), command)]
        return self.python(REPORT.parent / "measure.py", self.output, *runs)

    def test_the_report_compares_programs_that_ran_in_turns(self):
        name = "short_kernels/one_stream/real_time"
        self.measure(stock=printing({"name": name, "real_time": 6000}),
                     cache=printing({"name": name, "real_time": 2, "time_unit": "us"}),
                     batch=printing({"name": name, "real_time": 12000}))
        self.assertIn("| 100 short kernels and a fence | 6.00 µs (6.00–6.00) | 3.00 (3.00–3.00) | "
                      "0.500 (0.500–0.500), **below 0.97** |",
                      self.python(REPORT, self.output, "--summary").stdout)
        self.assertNotIn("someone", self.output.read_text())

    def test_rows_of_the_benchmarks_keep_their_variant_unless_one_is_given(self):
        row = {"name": "Cuda/rk3_32/kokkos/real_time", "items_per_second": 5}
        self.measure(own=printing(row, {**row, "aggregate_name": "mean"}), batch=printing(row))
        names = [entry["run_name"] for entry in json.loads(self.output.read_text())["benchmarks"]]
        self.assertEqual(names, ["Cuda/rk3_32/kokkos", "Cuda/rk3_32/batch"] * 3)

    def test_a_failure_names_its_cause_and_keeps_the_earlier_timings(self):
        row = {"name": "sum", "real_time": 1, "digest": "1"}
        for command, cause in [
                (printing({**row, "digest": "2"}), "differs"), ("echo oops", "no timings"),
                (printing({**row, "error_occurred": True, "error_message": "wrong"}), "sum: wrong"),
                ("no-such-program", "no-such-program")]:
            with self.subTest(cause):
                outcome = self.measure(stock=printing(row), batch=command)
                self.assertEqual(outcome.returncode, 1)
                self.assertIn(cause, outcome.stderr)
                self.assertFalse(self.output.exists())
                partial = self.output.with_suffix(".partial.json")
                self.assertIn("Cuda/sum/stock", partial.read_text())
                partial.unlink()

    def test_refuses_results_that_would_mislead(self):
        rows = [{"name": f"Cuda/sum/{name}", "real_time": 1} for name in ("tether", "kokkos")]
        for command, cause in [
                (printing(*rows), "would be Cuda/sum/batch"), (printing(), "repetitions"),
                (printing(*rows).replace("device_Cuda", "other"), "name the device")]:
            self.assertIn(cause, self.measure(batch=command).stderr)
            self.assertFalse(self.output.exists())

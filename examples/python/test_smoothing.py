# SPDX-License-Identifier: Apache-2.0
"""Runs the module on NumPy's arrays in a host build, and on PyTorch's and CuPy's on a GPU."""

import ctypes
import gc
import importlib
import subprocess
import sys
import types
import unittest
import weakref

import numpy

import smoothing

START = numpy.sin(numpy.arange(100_000.0))


def expected(times):
    x = START.copy()
    for _ in range(times):
        x[1:-1] += numpy.arange(1, len(x) - 1) / len(x) * ((x[:-2] + x[2:]) / 2 - x[1:-1])
    return x


class Cases:
    def test_runs_in_the_callers_array_and_keeps_its_plan(self):
        x, stream = self.array(START), self.stream()
        before = smoothing.plans_made()
        for _ in range(5):
            event = smoothing.smooth(x, stream)
        event.wait()
        numpy.testing.assert_allclose(self.to_numpy(x), expected(5), atol=1e-12)
        self.assertEqual(smoothing.plans_made() - before, 1)

    def test_takes_the_default_stream(self):
        x = self.array(START)
        smoothing.smooth(x).wait()
        numpy.testing.assert_allclose(self.to_numpy(x), expected(1), atol=1e-12)

    def test_the_stream_may_be_collected_first(self):
        x, stream = self.array(START), self.stream()
        events = [smoothing.smooth(x, stream) for _ in range(50)]
        del stream
        gc.collect()
        events[-1].wait()
        numpy.testing.assert_allclose(self.to_numpy(x), expected(50), atol=1e-12)

    def test_bad_arguments_are_named(self):
        with self.assertRaisesRegex(ValueError, "float64"):
            smoothing.smooth(self.array(START.astype("float32")))
        with self.assertRaisesRegex(ValueError, "contiguous"):
            smoothing.smooth(self.array(START)[::2])
        with self.assertRaisesRegex(TypeError, "__cuda_stream__"):
            smoothing.smooth(self.array(START), 7)

    def test_an_unknown_version_of_the_stream_protocol_is_refused(self):
        stream = types.SimpleNamespace(__cuda_stream__=lambda: (1, 0))
        with self.assertRaisesRegex(ValueError, "version 1"):
            smoothing.smooth(self.array(START), stream)

    def test_the_interpreter_exits_with_everything_alive(self):
        program = (f"from test_smoothing import *\ncase = {type(self).__name__}()\ncase.setUp()\n"
                   "x, stream = case.array(START), case.stream()\n"
                   "events = [smoothing.smooth(x, stream) for _ in range(50)]")
        child = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True)
        self.assertEqual((child.returncode, child.stderr), (0, b""))


class DLPackStreams(unittest.TestCase):
    CPU, CUDA, ROCM = 1, 2, 10

    def test_each_vendor_has_its_own_number_for_the_default_stream(self):
        self.assertIsNone(smoothing._dlpack_stream(self.CPU, 0))
        self.assertEqual(smoothing._dlpack_stream(self.CUDA, 0), 1)
        self.assertEqual(smoothing._dlpack_stream(self.ROCM, 0), 0)

    def test_another_stream_goes_by_its_handle(self):
        for device in self.CUDA, self.ROCM:
            self.assertEqual(smoothing._dlpack_stream(device, 4096), 4096)


class TensorStart(ctypes.Structure):
    """The first fields of a DLTensor."""
    _fields_ = [("data", ctypes.c_void_p), ("device", ctypes.c_int32 * 2), ("ndim", ctypes.c_int32),
                ("code", ctypes.c_uint8), ("bits", ctypes.c_uint8), ("lanes", ctypes.c_uint16)]


@unittest.skipUnless(smoothing.on_host, "the module is built for a GPU")
class WithNumPy(Cases, unittest.TestCase):
    def setUp(self):
        self.array, self.to_numpy, self.stream = numpy.array, numpy.asarray, smoothing.HostStream

    def test_elements_with_several_lanes_are_refused(self):
        x = self.array(START)
        capsule = x.__dlpack__()
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi))
        TensorStart.from_address(pointer_of(capsule, b"dltensor")).lanes = 2
        pairs = types.SimpleNamespace(__dlpack__=lambda stream: capsule,
                                      __dlpack_device__=x.__dlpack_device__)
        with self.assertRaisesRegex(ValueError, "float64"):
            smoothing.smooth(pairs)

    def test_a_dropped_array_lives_until_its_work_has_finished(self):
        x, stream = self.array(START), self.stream()
        alive = weakref.ref(x)
        event = [smoothing.smooth(x, stream) for _ in range(50)][-1]
        del x
        self.assertTrue(alive() is not None or event.done())
        event.wait()
        smoothing.collect()
        self.assertIsNone(alive())


def gpu_library(name):
    if smoothing.on_host:
        raise unittest.SkipTest("the module is built without a GPU")
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise unittest.SkipTest(f"{name} is not installed") from error


class WithPyTorch(Cases, unittest.TestCase):
    def setUp(self):
        torch = gpu_library("torch")
        self.array = lambda values: torch.tensor(values, device="cuda")
        self.to_numpy, self.stream = lambda x: x.cpu().numpy(), torch.cuda.Stream


class WithCuPy(Cases, unittest.TestCase):
    def setUp(self):
        cupy = gpu_library("cupy")
        self.array, self.to_numpy = cupy.array, cupy.asnumpy
        self.stream = lambda: cupy.cuda.Stream(non_blocking=True)

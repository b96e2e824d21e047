# SPDX-License-Identifier: Apache-2.0
"""Times the library in the argument, torch or cupy, with its own cache off, if it is installed."""

import json
import os
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from statistics import median
from time import perf_counter_ns


def nanoseconds_for(step: Callable[[], None], synchronize: Callable[[], None]) -> float:
    times = []
    for _ in range(6):
        start = perf_counter_ns()
        for _ in range(20):
            step()
        synchronize()
        times.append((perf_counter_ns() - start) / 20)
    return median(times[1:])


def pytorch_training_step() -> float:
    os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    torch = import_module("torch")
    torch.manual_seed(1)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    data, target = torch.randn(2, 32, 128, 256, device="cuda")
    losses = []

    def step() -> None:
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(data), target)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())

    time = nanoseconds_for(step, torch.cuda.synchronize)
    if not losses[-1] < losses[0]:
        raise SystemExit("PyTorch's loss did not fall")
    return time


def cupy_stencil() -> float:
    cupy = import_module("cupy")
    cupy.cuda.set_allocator(None)
    grid = cupy.ones((1024, 1024))

    def step() -> None:
        grid[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4

    time = nanoseconds_for(step, cupy.cuda.runtime.deviceSynchronize)
    if not (grid == 1).all():
        raise SystemExit("CuPy's stencil changed a constant field")
    return time


if __name__ == "__main__":
    work = {"torch": pytorch_training_step, "cupy": cupy_stencil}[sys.argv[1]]
    rows = [{"name": work.__name__, "real_time": work()}] if find_spec(sys.argv[1]) else []
    print(json.dumps({"benchmarks": rows}))

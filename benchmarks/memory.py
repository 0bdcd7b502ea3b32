"""The memory that a training step adds to a process which holds the network. Linux only."""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.contenders import Contender
from benchmarks.inputs import Input


def peak_megabytes(name, backbone, given):
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(_measure, name, backbone, given).result()


def _measure(name, backbone, given):
    # Loads the code, on a network and a cloud too small to leave memory behind for reuse.
    few = Input(given.points.take(np.arange(300)), [150, 150], given.voxel_size)
    Contender(name, "minkunet_small", few).training()
    contender = Contender(name, backbone, given)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = _resident("VmRSS")
    for _ in range(2):
        contender.training()
    return _resident("VmHWM") - before


def _resident(key):
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000

"""The cells of a grid that points fall in."""

import numpy as np

from mink_openset.jit import serial


def one_in_each(xyz: np.ndarray, width: float) -> np.ndarray:
    """A point of every cell that has one."""
    cells, count = group(xyz, width)
    rows = np.empty(count, int)
    rows[cells] = np.arange(len(cells))
    return rows


def members(numbers: np.ndarray) -> list[np.ndarray]:
    """The rows that have each number from 0, ascending."""
    return np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum()[:-1])


@serial
def group(xyz: np.ndarray, width: float) -> tuple[np.ndarray, int]:
    """The number of each point's cell, and how many cells there are. By hashing, with no sort."""
    bits = int(np.log2(xyz.shape[1] + 1)) + 2
    slots, count = np.full(1 << bits, -1, np.int32), 0
    keys, cells = np.empty(xyz.shape[1], np.uint64), np.empty(xyz.shape[1], np.int32)
    for i in range(len(cells)):
        key = np.uint64(0)
        for axis in range(3):
            key = (key ^ np.uint64(np.int64(np.floor(xyz[axis, i] / width)))) * np.uint64(
                0x9E3779B97F4A7C15
            )
            key ^= key >> np.uint64(32)
        slot = np.int64(key >> np.uint64(64 - bits))
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], keys[count] = count, key
            count += 1
        cells[i] = slots[slot]
    return cells, count

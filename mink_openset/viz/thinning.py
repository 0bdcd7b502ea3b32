"""Fewer points to show, without losing what scores high."""

import numpy as np

from mink_openset.jit import serial

FINEST = 1e-4  # metres


def thin(xyz: np.ndarray, scores: np.ndarray, most: int, cell: float) -> tuple[np.ndarray, float]:
    """The highest-scoring point in each cell of a grid that leaves at most that many of the (3, N).

    So no object vanishes, however small, and at any threshold a cell is flagged if any of its
    points is. The width of the cells is returned too, as a first guess for the next call.
    """
    if len(scores) <= most:
        return np.arange(len(scores)), cell
    most, cell, growing = max(most, 8), max(cell, FINEST), False
    while True:
        cells, count = group(xyz, cell)
        if count <= most and (growing or count > 0.7 * most or cell <= FINEST):
            return np.sort(_highest(cells, count, scores)), cell
        growing |= count > most
        # The count falls with the square of the width, once the points share cells at all.
        cell *= 4 if count > 0.95 * len(scores) else (count / (0.85 * most)) ** 0.5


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


@serial
def _highest(cells: np.ndarray, count: int, scores: np.ndarray) -> np.ndarray:
    best = np.full(count, -1)
    for i, cell in enumerate(cells):
        if best[cell] < 0 or scores[i] > scores[best[cell]]:
            best[cell] = i
    return best

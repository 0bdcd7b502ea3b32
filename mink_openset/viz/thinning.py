"""Fewer points to show, without losing what scores high."""

import numpy as np

from mink_openset.data.cells import group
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
def _highest(cells: np.ndarray, count: int, scores: np.ndarray) -> np.ndarray:
    best = np.full(count, -1)
    for i, cell in enumerate(cells):
        if best[cell] < 0 or scores[i] > scores[best[cell]]:
            best[cell] = i
    return best

"""The network's input channels, for each finest voxel.

All are of about unit size, and none depends on where a scan's origin is.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mink_openset.data.scene import Scene
from mink_openset.data.voxels import DEPTH, Voxels
from mink_openset.sparse.grid import Grid
from mink_openset.sparse.maps import KernelMaps

# Of the three eigenvalues, the vertical variance and the point count in `shape`.
TYPICAL_LOGS = np.array([-0.5, -1.5, -2.5, -1.5, 1.5], np.float32)


class Feature(NamedTuple):
    width: int
    compute: Callable[[Scene, Voxels], np.ndarray]


def occupancy(_: Scene, voxels: Voxels) -> np.ndarray:
    return np.ones((voxels.grid.size(0), 1), np.float32)


def offset(_: Scene, voxels: Voxels) -> np.ndarray:
    """Where the points lie in their voxel: detail finer than the grid, such as a kerb."""
    return 2 * (voxels.centroids - np.floor(voxels.centroids)) - 1


def height(_: Scene, voxels: Voxels) -> np.ndarray:
    """Height over the lowest voxel in the 3×3 columns around, each 16 voxels wide."""
    z, blocks = voxels.centroids[:, 2] / 2**DEPTH, voxels.rows(DEPTH)
    cells = voxels.grid.coordinates(DEPTH)
    plan = Grid(cells[:, 1:] * (1, 1, 0), np.bincount(cells[:, 0]).tolist(), depth=0)
    columns, around = plan.point_rows[0][blocks], KernelMaps(plan).get(0, 3)
    lowest = np.full(plan.size(0), np.inf)
    np.minimum.at(lowest, columns, z)
    np.minimum.at(lowest, around.target, lowest[around.source])
    return np.minimum(z - lowest[columns], 4)[:, None]


def shape(_: Scene, voxels: Voxels) -> np.ndarray:
    """Whether the points around form a line, a plane or a scatter, and how upright and dense it is.

    A network can learn these, but a short schedule is better spent on the rest.
    """
    channels = []
    for level in (0, 2):
        counts, mean_z, covariance = voxels.neighbourhoods(level)
        covariance /= 4**level
        spreads = np.maximum([*_eigenvalues(covariance), covariance[2]], 0) + 1e-4
        logs = np.log10([*spreads, counts]).T - TYPICAL_LOGS
        rows = voxels.rows(level)
        above = (voxels.centroids[:, 2] - mean_z[rows]) / 2**level
        channels += [logs.take(rows, 0), np.tanh(4 * above, dtype=np.float32)[:, None]]
    return np.concatenate(channels, 1)


def _eigenvalues(covariance: np.ndarray) -> np.ndarray:
    """(3, N), descending, by the closed form for symmetric 3×3 matrices; LAPACK is far slower."""
    mean = covariance[:3].mean(0)
    a, b, c = covariance[:3] - mean
    d, e, f = covariance[3:]
    scale = np.sqrt((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6) + 1e-9
    determinant = a * b * c + 2 * d * e * f - a * f * f - b * e * e - c * d * d
    angle = np.arccos((determinant / (2 * scale * scale * scale)).clip(-1, 1))
    turns = 2 * np.pi * np.array([[0], [2], [1]], np.float32)
    return mean + 2 * scale * np.cos((angle + turns) / 3)


def color(points: Scene, voxels: Voxels) -> np.ndarray:
    assert points.color is not None
    return 4 * voxels.grid.mean(points.color) - 2


def intensity(points: Scene, voxels: Voxels) -> np.ndarray:
    assert points.intensity is not None
    return 2 * voxels.grid.mean(points.intensity[:, None]) - 2


FEATURES = {
    "occupancy": Feature(1, occupancy),
    "offset": Feature(3, offset),
    "height": Feature(1, height),
    "shape": Feature(12, shape),
    "color": Feature(3, color),
    "intensity": Feature(1, intensity),
}


def input_width(names: Sequence[str]) -> int:
    return sum(FEATURES[name].width for name in names)

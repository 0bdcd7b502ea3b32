"""The network's input channels, for each finest voxel.

All are of about unit size, and none depends on where a scan's origin is.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mink_openset.data.floors import over_the_floor, touching
from mink_openset.data.scene import Scene
from mink_openset.data.voxels import DEPTH, Voxels

# Of the three eigenvalues, the vertical variance and the point count in `shape`.
TYPICAL_LOGS = np.array([-0.5, -1.5, -2.5, -1.5, 1.5], np.float32)


class Feature(NamedTuple):
    width: int
    compute: Callable[[Scene, Voxels], Tensor]


def occupancy(_: Scene, voxels: Voxels) -> Tensor:
    return torch.ones(voxels.grid.size(0), 1, device=voxels.device)


def offset(_: Scene, voxels: Voxels) -> Tensor:
    """Where the points lie in their voxel: detail finer than the grid, such as a kerb."""
    return 2 * (voxels.centroids - voxels.centroids.floor()) - 1


def height(_: Scene, voxels: Voxels) -> Tensor:
    """Height over the lowest voxel in the 3×3 columns around, each 16 voxels wide."""
    z, blocks = voxels.centroids[:, 2] / 2**DEPTH, voxels.rows(DEPTH)
    columns, around = touching(voxels, DEPTH, flat=True)  # few, so this part is the CPU's
    bottoms = z.new_full([len(columns)], np.inf).scatter_reduce_(0, blocks, z, "amin")
    lowest = np.full(columns.max() + 1, np.inf)
    np.minimum.at(lowest, columns, bottoms.numpy(force=True))
    np.minimum.at(lowest, around.target, lowest[around.source])
    return (z - voxels.tensor(lowest[columns]).index_select(0, blocks)).clamp(max=4)[:, None]


def clearance(_: Scene, voxels: Voxels) -> Tensor:
    """Height over the local floor, at three widths. It tells grass from ground on any slope."""
    centroids, heights = voxels.centroids.numpy(force=True), []
    for level in (1, 2, 3):
        columns, around = touching(voxels, level, flat=True)
        columns = columns.take(voxels.rows(level).numpy(force=True))
        heights.append(over_the_floor(centroids, columns, around.source, around.target, 2**level))
    h = voxels.tensor(np.stack(heights))
    return torch.cat([(2 * h).tanh(), (h / 8).tanh()]).T * 2 - 1


def shape(_: Scene, voxels: Voxels) -> Tensor:
    """Whether the points around form a line, a plane or a scatter, and how upright and dense it is.

    A network can learn these, but a short schedule is better spent on the rest.
    """
    channels = []
    for level in (0, 2):
        counts, mean_z, covariance = voxels.neighbourhoods(level)
        covariance /= 4**level
        spreads = [s.clamp(min=0) + 1e-4 for s in (*_eigenvalues(covariance), covariance[2])]
        logs = torch.stack([*spreads, counts]).log10_() - voxels.tensor(TYPICAL_LOGS)[:, None]
        rows = voxels.rows(level)
        above = (voxels.centroids[:, 2] - mean_z.index_select(0, rows)) / 2**level
        channels += [logs.gather(1, rows.expand(5, -1)), (4 * above).float().tanh()[None]]
    return torch.cat(channels).T


def _eigenvalues(covariance: Tensor) -> list[Tensor]:
    """Descending, by the closed form for symmetric 3×3 matrices; LAPACK is far slower."""
    mean = covariance[:3].mean(0)
    a, b, c = covariance[:3] - mean
    d, e, f = covariance[3:]
    scale = ((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6).sqrt() + 1e-9
    determinant = a * b * c + 2 * d * e * f - a * f * f - b * e * e - c * d * d
    angle = (determinant / (2 * scale * scale * scale)).clamp(-1, 1).arccos()
    return [mean + 2 * scale * ((angle + 2 * np.pi * turns) / 3).cos() for turns in (0, 2, 1)]


def color(points: Scene, voxels: Voxels) -> Tensor:
    assert points.color is not None
    return 4 * voxels.mean(points.color) - 2


def intensity(points: Scene, voxels: Voxels) -> Tensor:
    assert points.intensity is not None
    return 2 * voxels.mean(points.intensity[:, None]) - 2


def returns(points: Scene, voxels: Voxels) -> Tensor:
    """A pulse goes on through leaves, and ends on a roof or the ground."""
    assert points.returns is not None
    return 2 * voxels.mean(points.returns.astype(np.float32))


FEATURES = {
    "occupancy": Feature(1, occupancy),
    "offset": Feature(3, offset),
    "height": Feature(1, height),
    "shape": Feature(12, shape),
    "clearance": Feature(6, clearance),
    "color": Feature(3, color),
    "intensity": Feature(1, intensity),
    "returns": Feature(2, returns),
}


def input_width(names: Sequence[str]) -> int:
    return sum(FEATURES[name].width for name in names)

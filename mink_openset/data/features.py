"""The network's input channels. None depends on where a scan's origin is."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mink_openset.data.scene import Scene
from mink_openset.sparse.grid import Grid
from mink_openset.sparse.maps import KernelMaps

COLUMN = 16  # voxels


class Feature(NamedTuple):
    width: int
    compute: Callable[[Scene, float], np.ndarray]  # of a scene and the voxel size


def _offset(scene: Scene, voxel_size: float) -> np.ndarray:
    """Where a point lies in its voxel. It restores detail finer than the grid, such as a kerb."""
    cells = scene.xyz / voxel_size
    return 2 * (cells - np.floor(cells)) - 1


def _height(scene: Scene, voxel_size: float) -> np.ndarray:
    """Height over the lowest point in the 3×3 columns around, in column widths."""
    xyz = scene.xyz / (COLUMN * voxel_size)
    grid = Grid(np.floor(xyz * np.array([1, 1, 0], np.float32)), [len(xyz)], depth=0)
    columns, around = grid.point_rows[0], KernelMaps(grid).get(0, 3)
    lowest = np.full(grid.size(0), np.inf, np.float32)
    np.minimum.at(lowest, columns, xyz[:, 2].copy())
    np.minimum.at(lowest, around.target, lowest[around.source])
    return np.minimum(xyz[:, 2] - lowest[columns], 4)


def _color(scene: Scene, _: float) -> np.ndarray:
    assert scene.color is not None
    return 4 * scene.color - 2


def _intensity(scene: Scene, _: float) -> np.ndarray:
    assert scene.intensity is not None
    return 2 * scene.intensity - 2


FEATURES = {
    "occupancy": Feature(1, lambda scene, _: np.ones(len(scene), np.float32)),
    "offset": Feature(3, _offset),
    "height": Feature(1, _height),
    "z": Feature(1, lambda scene, _: scene.xyz[:, 2].clip(-3, 3)),
    "color": Feature(3, _color),
    "intensity": Feature(1, _intensity),
}


def input_width(names: Sequence[str]) -> int:
    return sum(FEATURES[name].width for name in names)


def input_features(scene: Scene, names: Sequence[str], voxel_size: float) -> np.ndarray:
    """(N, channels) float32."""
    return np.column_stack([FEATURES[name].compute(scene, voxel_size) for name in names])

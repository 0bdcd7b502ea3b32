"""Scenes put end to end and voxelized, for one pass of the network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mink_openset.data.features import FEATURES
from mink_openset.data.scene import Scene
from mink_openset.data.voxels import Voxels


@dataclass(frozen=True)
class Batch:
    """What a backbone takes.

    Attributes:
        points: all the scenes, each in its own frame.
        voxels: their voxels; no two scenes share one.
        features: (finest voxels, channels) float32.
    """

    points: Scene
    voxels: Voxels
    features: np.ndarray

    @classmethod
    def of(cls, scenes: Sequence[Scene], features: Sequence[str], voxel_size: float) -> "Batch":
        points = Scene.join(scenes)
        voxels = Voxels(points.xyz, [len(scene) for scene in scenes], voxel_size)
        channels = [FEATURES[name].compute(points, voxels) for name in features]
        return cls(points, voxels, np.concatenate(channels, 1, dtype=np.float32))

"""Scenes put end to end and voxelized, for one pass of the network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mink_openset.data.features import FEATURES
from mink_openset.data.scene import Scene
from mink_openset.data.voxels import HostVoxels, Voxelizer, Voxels


@dataclass(frozen=True)
class Batch:
    """What a backbone takes.

    Attributes:
        points: all the scenes, each in its own frame.
        sizes: the number of points in each.
        voxels: their voxels; no two scenes share one.
        features: (finest voxels, channels) float32.
    """

    points: Scene
    sizes: list[int]
    voxels: Voxels
    features: Tensor

    @classmethod
    def of(
        cls,
        scenes: Sequence[Scene],
        features: Sequence[str],
        voxel_size: float,
        voxelizer: Voxelizer = HostVoxels,
    ) -> "Batch":
        points, sizes = Scene.join(scenes), list(map(len, scenes))
        voxels = voxelizer(points.xyz / np.float32(voxel_size), sizes)
        channels = [FEATURES[name].compute(points, voxels).float() for name in features]
        return cls(points, sizes, voxels, torch.cat(channels, 1))

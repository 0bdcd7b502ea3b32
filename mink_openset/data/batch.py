"""Scenes put end to end for one pass of the network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mink_openset.data.features import input_features
from mink_openset.data.scene import Scene


@dataclass(frozen=True)
class Batch:
    """Attributes:
    xyz: (N, 3) float32 metres, each scene in its own frame.
    features: (N, channels) float32.
    labels: (N,) as in a `Scene`.
    sizes: how many points each scene has.
    """

    xyz: np.ndarray
    features: np.ndarray
    labels: np.ndarray
    sizes: list[int]

    @classmethod
    def of(cls, scenes: Sequence[Scene], features: Sequence[str], voxel_size: float) -> "Batch":
        return cls(
            xyz=np.concatenate([scene.xyz for scene in scenes]),
            features=np.concatenate([input_features(s, features, voxel_size) for s in scenes]),
            labels=np.concatenate([scene.labels for scene in scenes]),
            sizes=[len(scene) for scene in scenes],
        )

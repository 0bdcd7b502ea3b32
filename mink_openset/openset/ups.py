"""UPS, PointCaM's unknown-point simulator."""

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import model_validator
from scipy.spatial.transform import Rotation

from mink_openset.data.scene import Scene
from mink_openset.data.transforms import nearest
from mink_openset.settings import Settings, Share


class UnknownPointSimulator(Settings):
    """Cuts out the ⌊βN⌋ points nearest to a random one, and mixes them back in elsewhere.

    They turn about their centroid by a uniform random rotation, and the centroid moves to a uniform
    random place in the cloud's bounding box. Colour and intensity stay.
    """

    beta_min: Share = 0.0
    beta_max: Share = 0.6

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.beta_min > self.beta_max:
            raise ValueError("beta_min is above beta_max; lower it")
        return self

    def __call__(self, scene: Scene, label: int, rng: np.random.Generator) -> Scene:
        k = int(rng.uniform(self.beta_min, self.beta_max) * len(scene))
        if k == 0:
            return scene
        cut = nearest(scene.xyz, scene.xyz[rng.integers(len(scene))], k)
        patch = scene.xyz[cut].astype(np.float64)
        place = [rng.uniform(axis.min(), axis.max()) for axis in scene.xyz.T]

        xyz, labels = scene.xyz.copy(), scene.labels.copy()
        xyz[cut] = Rotation.random(rng=rng).apply(patch - patch.mean(0)) + place
        labels[cut] = label
        return replace(scene, xyz=xyz, labels=labels)

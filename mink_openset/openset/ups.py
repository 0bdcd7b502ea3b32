"""UPS, PointCaM's unknown-point simulator."""

from dataclasses import replace
from typing import Self

import numpy as np
import scipy
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from mink_openset.data.scene import Scene
from mink_openset.data.transforms import moved, nearest
from mink_openset.settings import Settings, Share
from mink_openset.sparse.grid import bounds


class UnknownPointSimulator(Settings):
    """Cuts out the ⌊βN⌋ points nearest to a random one, and mixes them back in elsewhere.

    They turn about their centroid by a uniform random rotation, and the centroid moves to a uniform
    random place in the cloud's bounding box. Colour and intensity stay.

    `rotation` and `translation` are the shares of that turn and that move which are carried out.
    `scale` and `noise` are the paper's other generators: a change in size, and metres of jitter.
    The paper makes one cut with β up to 0.6, and turns and moves it all the way. That suits its
    small blocks; on whole scans it teaches only that things in mid-air are unknown.
    """

    beta_min: Share = 0.0
    beta_max: Share = 0.03
    cuts: PositiveInt = 3
    rotation: Share = 0.3
    translation: Share = 0.25
    scale: float = Field(0, ge=0, lt=1)
    noise: NonNegativeFloat = 0

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.beta_min > self.beta_max:
            raise ValueError("beta_min is above beta_max; lower it")
        return self

    def __call__(self, scene: Scene, label: int, rng: np.random.Generator) -> Scene:
        xyz, labels = scene.xyz.copy(), scene.labels.copy()
        low, high = bounds(xyz)
        turns = scipy.spatial.transform.Rotation.random(self.cuts, rng=rng) ** self.rotation
        for turn in turns.as_matrix():
            k = int(rng.uniform(self.beta_min, self.beta_max) * len(xyz))
            if k == 0:
                continue
            cut = nearest(scene.xyz, scene.xyz[rng.integers(len(xyz))], k)
            patch = scene.xyz.take(cut, 0)
            centroid = patch.mean(0, np.float64)
            place = centroid + (rng.uniform(low, high) - centroid) * self.translation
            size = 1 + rng.uniform(-1, 1) * self.scale if self.scale else 1
            xyz[cut], labels[cut] = moved(patch, turn * size, centroid, place), label
            if self.noise:
                xyz[cut] += rng.normal(0, self.noise, (k, 3))
        return replace(scene, xyz=xyz, labels=labels)

"""Cropping and augmentation. Each returns a new scene and leaves the old one as it was."""

import math
from dataclasses import replace

import numpy as np
import scipy  # Its parts load on first use, which prediction never comes to.
from pydantic import Field, NonNegativeFloat

from mink_openset.data.scene import Scene
from mink_openset.data.warps import warped
from mink_openset.jit import serial
from mink_openset.settings import Settings

BANKS, STEEPEST = 2, 2.0  # the most in a crop, and their rise for each metre


def nearest(points: np.ndarray, centre: np.ndarray, count: int) -> np.ndarray:
    """The rows of the `count` points nearest to `centre`, in no order, by a partial sort."""
    return np.argpartition(squared_distances(points, centre), count - 1)[:count]


@serial
def squared_distances(points: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Over as many axes as `centre` has."""
    distances = np.zeros(len(points), np.float32)
    for axis, at in enumerate(centre):
        for i in range(len(points)):
            distances[i] += (points[i, axis] - at) ** 2
    return distances


@serial
def moved(xyz: np.ndarray, matrix: np.ndarray, pivot: np.ndarray, to: np.ndarray) -> np.ndarray:
    """to + matrix @ (xyz - pivot), for each point."""
    result = np.empty_like(xyz)
    for i in range(len(xyz)):
        x, y, z = xyz[i, 0] - pivot[0], xyz[i, 1] - pivot[1], xyz[i, 2] - pivot[2]
        for row in range(3):
            result[i, row] = to[row] + matrix[row, 0] * x + matrix[row, 1] * y + matrix[row, 2] * z
    return result


def crop(scene: Scene, centre: int, points: int) -> np.ndarray:
    """The rows in an upright cylinder around one point, just wide enough to hold that many."""
    if len(scene) <= points:
        return np.arange(len(scene))
    return nearest(scene.xyz, scene.xyz[centre, :2], points)


def _jittered(values: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    return values + spread * rng.standard_normal(values.shape, np.float32) if spread else values


class Augmentation(Settings):
    turn: bool = True
    mirror: bool = True
    tilt: NonNegativeFloat = 0.0
    relief: NonNegativeFloat = 0.0
    scale: float = Field(0.05, ge=0, lt=1)
    thin: float = Field(0.0, ge=0, lt=1)
    elastic: NonNegativeFloat = 0.0
    jitter: NonNegativeFloat = 0.0
    color: NonNegativeFloat = 0.1
    color_jitter: NonNegativeFloat = 0.0
    intensity: NonNegativeFloat = 0.05

    def __call__(self, scene: Scene, rng: np.random.Generator) -> Scene:
        for step in (self._thin, self._fold, self._move, self._distort, self._relight):
            scene = step(scene, rng)
        return scene

    def _thin(self, scene: Scene, rng: np.random.Generator) -> Scene:
        if not self.thin:
            return scene
        kept = np.flatnonzero(rng.random(len(scene), np.float32) >= rng.uniform(0, self.thin))
        return scene.take(kept) if len(kept) else scene

    def _fold(self, scene: Scene, rng: np.random.Generator) -> Scene:
        """Banks across the scene, each of which lifts all that stands beyond it."""
        if not self.relief:
            return scene
        xyz = scene.xyz.copy()
        for _ in range(rng.integers(BANKS + 1)):
            rise, slope = rng.uniform(0.1, 1) * self.relief, rng.uniform(0.1, STEEPEST)
            angle, (x, y, _) = rng.uniform(0, 2 * np.pi), xyz[rng.integers(len(xyz))]
            beyond = (xyz[:, 0] - x) * math.cos(angle) + (xyz[:, 1] - y) * math.sin(angle)
            xyz[:, 2] += rise / 2 * np.tanh(2 * slope / rise * beyond)
        return replace(scene, xyz=xyz)

    def _move(self, scene: Scene, rng: np.random.Generator) -> Scene:
        angles = [rng.uniform(0, 360) * self.turn, *rng.uniform(-self.tilt, self.tilt, 2)]
        sizes = np.full(3, 1 + rng.uniform(-1, 1) * self.scale)
        sizes[0] *= rng.choice([-1, 1]) if self.mirror else 1
        turn = scipy.spatial.transform.Rotation.from_euler("zxy", angles, degrees=True)
        # Turning about a random point also moves the scene against the voxel grid.
        pivot, to = scene.xyz[rng.integers(len(scene))], rng.uniform(-5, 5, 3)
        return replace(scene, xyz=moved(scene.xyz, turn.as_matrix() * sizes, pivot, to))

    def _distort(self, scene: Scene, rng: np.random.Generator) -> Scene:
        xyz = warped(scene.xyz, self.elastic, rng) if self.elastic else scene.xyz
        return replace(scene, xyz=_jittered(xyz, self.jitter, rng))

    def _relight(self, scene: Scene, rng: np.random.Generator) -> Scene:
        if scene.color is not None:
            gains = np.exp(self.color * (rng.normal() + rng.normal(size=3) / 2))
            color = _jittered(scene.color * gains.astype(np.float32), self.color_jitter, rng)
            scene = replace(scene, color=color.clip(0, 1))
        if scene.intensity is not None:
            gain = np.float32(np.exp(self.intensity * rng.normal()))
            scene = replace(scene, intensity=scene.intensity * gain)
        return scene

"""Boxes, cylinders and ellipsoids, and the rays that hit them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.typing import ArrayLike

from mink_openset.jit import serial

# A shape is the number of axes along which it is round.
BOX, CYLINDER, ELLIPSOID = 0, 2, 3


@dataclass(frozen=True)
class Solid:
    """The unit shape, which spans -1 to 1, under the map p -> axes @ p + centre.

    `color` is RGB in [0, 1], and `returns` the share of rays that come back from it.
    """

    shape: int
    centre: np.ndarray
    axes: np.ndarray
    color: np.ndarray | None = None
    kind: str = ""
    returns: float = 0.98

    def moved(self, turn: "scipy.spatial.transform.Rotation", shift: ArrayLike = 0) -> "Solid":
        matrix = turn.as_matrix()
        return replace(self, centre=matrix @ self.centre + shift, axes=matrix @ self.axes)


def solid(low: ArrayLike, high: ArrayLike, color: np.ndarray, shape: int = BOX) -> Solid:
    """The shape that fills the box between two corners. A cylinder stands upright."""
    return Solid(shape, np.add(low, high) / 2, np.diag(np.subtract(high, low) / 2), color)


def yaw(angle: float) -> "scipy.spatial.transform.Rotation":
    return scipy.spatial.transform.Rotation.from_rotvec([0, 0, angle])


def cast(
    solids: Sequence[Solid], origin: np.ndarray, directions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each unit direction, the distance to the first solid hit and its index, or inf and -1."""
    centres = np.array([s.centre for s in solids]) - origin
    axes = np.array([s.axes for s in solids])
    inverses = np.linalg.inv(axes)
    starts = -np.einsum("sij,sj->si", inverses, centres)
    # A ray can hit a solid only if it points this far along the way to its bounding sphere.
    clear = (centres**2).sum(1) - (axes**2).sum((1, 2))
    reach = np.where(clear > 0, np.sqrt(np.abs(clear)), -np.inf)
    shapes = np.array([s.shape for s in solids])
    return _cast(directions, centres, reach, inverses, starts, shapes)


@serial
def _cast(
    directions: np.ndarray,
    centres: np.ndarray,
    reach: np.ndarray,
    inverses: np.ndarray,
    starts: np.ndarray,
    shapes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    distances, hits = np.empty(len(directions)), np.empty(len(directions), np.int64)
    for ray in range(len(directions)):
        x, y, z = directions[ray, 0], directions[ray, 1], directions[ray, 2]
        distances[ray], hits[ray] = np.inf, -1
        for s in range(len(shapes)):
            if x * centres[s, 0] + y * centres[s, 1] + z * centres[s, 2] < reach[s]:
                continue
            enter, leave, a, b, c = 0.0, distances[ray], 0.0, 0.0, -1.0
            for i in range(3):
                start = starts[s, i]
                step = inverses[s, i, 0] * x + inverses[s, i, 1] * y + inverses[s, i, 2] * z + 1e-30
                if i < shapes[s]:
                    a, b, c = a + step * step, b + start * step, c + start * start
                else:
                    one, other = (-1 - start) / step, (1 - start) / step
                    enter, leave = max(enter, min(one, other)), min(leave, max(one, other))
            if b * b < a * c:
                continue
            if a > 0:
                root = math.sqrt(b * b - a * c)
                enter, leave = max(enter, (-b - root) / a), min(leave, (-b + root) / a)
            if 0 < enter < leave:
                distances[ray], hits[ray] = enter, s
    return distances, hits

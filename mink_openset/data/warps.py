"""Smooth random distortion of space."""

from functools import cache

import numpy as np
import scipy

from mink_openset.jit import serial

SIDE = 32  # cells, after which the field repeats
USUAL = (0.2, 0.4), (0.8, 1.6)  # metres: the cells and the strength of Choy et al.'s two passes


def warped(xyz: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Elastic distortion. At strength 1, points move by about 17 cm along each axis."""
    for cell, size in USUAL:
        xyz = _displaced(xyz, _field(), rng.uniform(0, SIDE, 3), cell, strength * size)
    return xyz


@cache
def _field() -> np.ndarray:
    """Blurred noise. Each crop meets it at another place and angle."""
    noise = np.random.default_rng(0).standard_normal((SIDE, SIDE, SIDE, 3), np.float32)
    for _ in range(2):
        noise = scipy.ndimage.uniform_filter(noise, (3, 3, 3, 1), mode="wrap")
    return noise


@serial
def _displaced(
    xyz: np.ndarray, field: np.ndarray, start: np.ndarray, cell: float, size: float
) -> np.ndarray:
    moved = xyz.copy()
    for i in range(len(xyz)):
        x, y, z = (
            xyz[i, 0] / cell + start[0],
            xyz[i, 1] / cell + start[1],
            xyz[i, 2] / cell + start[2],
        )
        left, front, low, u, v, w = (
            int(np.floor(x)),
            int(np.floor(y)),
            int(np.floor(z)),
            0.0,
            0.0,
            0.0,
        )
        for corner in range(8):
            a, b, c = left + (corner & 1), front + (corner >> 1 & 1), low + (corner >> 2)
            weight = size * (1 - abs(x - a)) * (1 - abs(y - b)) * (1 - abs(z - c))
            a, b, c = a & SIDE - 1, b & SIDE - 1, c & SIDE - 1
            u += weight * field[a, b, c, 0]
            v += weight * field[a, b, c, 1]
            w += weight * field[a, b, c, 2]
        moved[i, 0] += u
        moved[i, 1] += v
        moved[i, 2] += w
    return moved

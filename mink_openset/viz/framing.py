"""Where to look from, so that the first view shows the scan well."""

from dataclasses import dataclass

import numpy as np

SAMPLE = 5000
CORE, BEYOND = 0.02, 0.12  # The view reaches that share of its width past those quantiles.
STRAY = 10  # times as far from the middle as three quarters of the points
CELLS = 16  # along each side of the plan, in the search for a ceiling
# In metres: the least height of a room, and how much is cut from its ceiling and its near walls.
HEADROOM, CEILING, WALL = 1.9, 0.4, 0.15


@dataclass(frozen=True)
class Framing:
    """Attributes:
    axes: (3, 3) the directions to the right, up, and towards the viewer.
    centre, size: (3,) of the box along those that holds all but stray points.
    shell: (N,) the points of a ceiling and of near walls, which would hide a room.
    """

    axes: np.ndarray
    centre: np.ndarray
    size: np.ndarray
    shell: np.ndarray

    @classmethod
    def of(cls, xyz: np.ndarray) -> "Framing":
        some = xyz[np.random.default_rng(0).integers(len(xyz), size=SAMPLE)].astype(float)
        distances = np.linalg.norm(some - np.median(some, 0), axis=1)
        some = some[distances <= STRAY * np.quantile(distances, 0.75)]
        along = _orientation(some)
        xyz_along, some = along.astype(np.float32) @ xyz.T, along @ some.T
        low, high = np.quantile(some, [CORE, 1 - CORE], 1)
        reach = BEYOND * (high - low).max()
        near = ((low - reach <= xyz_along.T) & (high + reach >= xyz_along.T)).all(1)
        shell = _shell(xyz_along, some, low, high)

        length, width, _ = high - low
        turn = np.radians(25 if length < 2 * width else 10)
        axes = looking(turn, np.radians(42 if shell.any() else 40)) @ along
        seen = axes.astype(np.float32) @ xyz[near & ~shell if (near & ~shell).any() else near].T
        low, high = seen.min(1), seen.max(1)
        return cls(axes, (low + high) / 2 @ axes, np.maximum(high - low, 1e-3), shell)


def looking(turn: float, elevation: float) -> np.ndarray:
    """The axes of a viewer who stands on the side of -y, and then walks round towards -x."""
    right = np.array([np.cos(turn), -np.sin(turn), 0])
    level = np.array([-np.sin(turn), -np.cos(turn), 0])
    towards = np.cos(elevation) * level + (0, 0, np.sin(elevation))
    return np.array([right, np.cross(towards, right), towards])


def _orientation(xyz: np.ndarray) -> np.ndarray:
    """The turn about z that lays the tightest rectangle's long side along x."""
    angles = np.radians(np.arange(-90, 90, 0.5))
    spans = np.c_[np.cos(angles), np.sin(angles)] @ xyz[:, :2].T
    spans = np.ptp(np.quantile(spans, [0.005, 0.995], 1), axis=0)
    across = np.roll(spans, len(angles) // 2)
    angle = angles[np.where(spans >= across, spans * across, np.inf).argmin()]
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def _shell(xyz: np.ndarray, some: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A scan is of a room if most of its plan has a floor, and a top at one level above it."""
    place = (some[:2].T - low[:2]) / np.maximum(high - low, 1e-3)[:2] * CELLS
    cells = np.unique(place.clip(0, CELLS - 1).astype(int) @ (CELLS, 1), return_inverse=True)[1]
    tops, bottoms = np.full((2, cells.max() + 1), [[-np.inf], [np.inf]])
    np.maximum.at(tops, cells, some[2])
    np.minimum.at(bottoms, cells, some[2])
    ceiling = np.median(tops)
    if np.mean((np.abs(tops - ceiling) < WALL) & (tops - bottoms > HEADROOM)) < 0.5:
        return np.zeros(xyz.shape[1], bool)
    walls = (np.quantile(some[:2], 0.04, 1) + WALL > xyz[:2].T).any(1)
    return (xyz[2] > ceiling - CEILING) | (walls & (xyz[2] > low[2] + WALL / 3))

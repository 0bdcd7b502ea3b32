"""Where in a scan an object can stand, and where the sensor sees it from."""

from dataclasses import dataclass

import numpy as np

from mink_openset.data.scene import Scene
from mink_openset.jit import serial

# An object's least and greatest length, in voxels.
SIZES = {"spinning": (2.5, 50), "aerial": (6, 120), "stations": (4, 28)}
PLACES, MOST_BLOCKED = 12, 0.3
STATIONS = 3


@dataclass(frozen=True)
class Site:
    """Room for an object.

    Attributes:
        size: (3,) its length, width and height.
        foot: (3,) the middle of its underside.
        viewpoints: (K, 3). Point i of the scan is taken to be seen from number i mod K.
    """

    size: np.ndarray
    foot: np.ndarray
    viewpoints: np.ndarray

    @property
    def spinning(self) -> bool:
        return len(self.viewpoints) == 1


def find_site(
    scene: Scene,
    spots: np.ndarray,
    obstacles: np.ndarray,
    sensor: str,
    voxel: float,
    rng: np.random.Generator,
) -> Site | None:
    """For an object of random size, that of a few `spots` with the fewest obstacles on it."""
    least, most = SIZES[sensor]
    length = least * (most / least) ** rng.random()  # Every scale is as likely as any other.
    width = max(length * 2 ** rng.uniform(-2, 0), 0.7 * least)
    height = min(max(length * 2 ** rng.uniform(-2, 1.5), least), 0.4 * most + least)
    size, places = (
        voxel * np.array([length, width, height]),
        spots[rng.integers(len(spots), size=PLACES)],
    )
    if sensor == "spinning":
        places = places[np.hypot(*(places - scene.origin)[:, :2].T) > size[0] / 2 + 12 * voxel]
    blocked, foot = _clearest(obstacles, places, size, voxel)
    if blocked > MOST_BLOCKED:
        return None
    return Site(size, foot, _viewpoints(sensor, scene, size, foot, rng))


@serial
def _clearest(
    xyz: np.ndarray, places: np.ndarray, size: np.ndarray, voxel: float
) -> tuple[float, np.ndarray]:
    """The least share of a place's points that would be in the way, and the ground there."""
    radius, least, best = (size[0] + size[1]) / 4, np.inf, np.zeros(3)
    highest = xyz[:, 2].mean() + 8 * voxel  # Or it would be a ceiling, or a treetop.
    distances = np.empty(len(xyz), np.float32)
    for place in places:
        lowest = ground = np.inf  # The second lowest, since the lowest may be noise.
        for i in range(len(xyz)):
            distances[i] = np.sqrt((xyz[i, 0] - place[0]) ** 2 + (xyz[i, 1] - place[1]) ** 2)
            if distances[i] < max(radius, 6 * voxel) and xyz[i, 2] < ground:
                lowest, ground = min(lowest, xyz[i, 2]), max(lowest, xyz[i, 2])
        under = blocking = 0
        for i in range(len(xyz)):
            if distances[i] < radius + voxel:
                under += 1
                blocking += 1.5 * voxel < xyz[i, 2] - ground < size[2] + voxel
        if ground < highest and blocking < least * under:
            least, best[0], best[1], best[2] = blocking / under, place[0], place[1], ground
    return least, best


def _viewpoints(
    sensor: str, scene: Scene, size: np.ndarray, foot: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Only a spinning sensor's is known. Others are made up: two aircraft, or a few tripods."""
    if sensor == "spinning":
        return scene.origin[None]
    if sensor == "aerial":
        return foot + np.c_[rng.normal(0, 200, (2, 2)), [1000] * 2]
    places = scene.xyz[rng.integers(len(scene), size=(8 * STATIONS, 2))].mean(1, float)
    places[:, 2] = foot[2] + rng.uniform(1.2, 1.8, len(places))
    near = np.hypot(*(places - foot)[:, :2].T) < 0.6 * np.linalg.norm(size) + 0.7
    return places[np.argsort(near, kind="stable")[:STATIONS]]


@serial
def towards(
    xyz: np.ndarray, viewpoints: np.ndarray, number: int, centre: np.ndarray, radius: float
) -> np.ndarray:
    """Of the points seen from one viewpoint, those whose ray would pass through a ball."""
    u, v, w = viewpoints[number, 0], viewpoints[number, 1], viewpoints[number, 2]
    a, b, c = centre[0] - u, centre[1] - v, centre[2] - w
    clear, rows, count = a * a + b * b + c * c - radius**2, np.empty(len(xyz) + 1, np.int32), 0
    for i in range(number, len(xyz), len(viewpoints)):
        x, y, z = xyz[i, 0] - u, xyz[i, 1] - v, xyz[i, 2] - w
        along, rows[count] = x * a + y * b + z * c, i
        count += (clear < 0) | ((along > 0) & (along * along > clear * (x * x + y * y + z * z)))
    return rows[:count]

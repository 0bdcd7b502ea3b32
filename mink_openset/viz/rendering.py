"""Points as lit balls in a picture, with no display and no GPU."""

import numpy as np

from mink_openset.data.cells import group
from mink_openset.jit import serial
from mink_openset.viz.framing import Framing, looking

LIGHTS = 24
DARKEST = 0.5  # of a colour, where no light falls
FINE = 2  # samples along each side of a pixel
BORDER = 0.03


def spacing(xyz: np.ndarray, framing: Framing) -> np.ndarray:
    """About how far each point is from the next on its surface."""
    width = float(framing.size.max()) * min(5 / len(xyz) ** 0.5, 0.05)
    cells, _ = group(np.ascontiguousarray(xyz.T, float), width)
    return (width / np.sqrt(np.bincount(cells)))[cells].astype(np.float32)


def daylight(xyz: np.ndarray, framing: Framing) -> np.ndarray:
    """(N, 1) how brightly a sky lights each point. Shape then shows from any side."""
    pixel, inside = 1.5 * float(np.median(spacing(xyz, framing))), np.flatnonzero(~framing.shell)
    side = min(int(np.linalg.norm(framing.size) / pixel) + 2, 2048)
    places, lit = (xyz[inside] - framing.centre).astype(np.float32), np.zeros(len(inside), np.uint8)
    for i in range(LIGHTS):
        # A spiral by the golden angle covers the sky evenly, and every fourth light is the sun's.
        turn = 2.4 * i if i % 4 else np.arctan2(*-framing.axes[2, :2]) + 0.6 + 0.05 * i
        axes = looking(turn, np.arcsin(0.25 + 0.7 * (i + 0.5) / LIGHTS if i % 4 else 0.55))
        _shine(places, (axes * side / np.linalg.norm(framing.size)).astype(np.float32), side, lit)
    light = np.ones(len(xyz), np.float32)
    light[inside] = DARKEST + (1 - DARKEST) * (lit / (0.9 * LIGHTS)).clip(max=1)
    return light[:, None]


@serial
def _shine(xyz: np.ndarray, axes: np.ndarray, side: int, lit: np.ndarray) -> None:
    nearest = np.full(side * side + 1, -np.inf, np.float32)
    pixels, depths = np.empty(len(xyz), np.int32), np.empty(len(xyz), np.float32)
    for i in range(len(xyz)):
        x, y, z = xyz[i, 0], xyz[i, 1], xyz[i, 2]
        u = axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z + side / 2
        v = axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z + side / 2
        depths[i] = axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z
        pixels[i] = int(v) * side + int(u) if 0 <= u < side and 0 <= v < side else side * side
        nearest[pixels[i]] = max(nearest[pixels[i]], depths[i])
    nearest[-1] = -np.inf
    for i in range(len(xyz)):
        lit[i] += depths[i] > nearest[pixels[i]] - 2


class Canvas:
    """Which point each pixel shows, and how brightly. Any colours can then be put on."""

    def __init__(self, xyz: np.ndarray, width: int, whole: bool = False) -> None:
        """`whole` keeps a room's ceiling and near walls."""
        framing = Framing.of(xyz)
        self.height = round(width * np.clip(framing.size[1] / framing.size[0], 0.45, 0.85))
        shape = FINE * np.array([self.height, width])
        scale = (1 - 2 * BORDER) * (shape[::-1] / framing.size[:2]).min()
        places = (xyz - framing.centre) @ framing.axes.T * scale
        places[:, :2] = places[:, :2] * (1, -1) + shape[::-1] / 2

        radii = 0.8 * scale * spacing(xyz, framing)
        radii = radii.clip(0.8 * FINE, max(min(1.6 * np.median(radii), 8 * FINE), 1.3 * FINE))
        rows = np.flatnonzero(whole | ~framing.shell)
        self._shown, depths = _splat(places, radii, rows, *shape)
        self._light = daylight(xyz, framing)
        self._edges = _edges(depths, int(np.median(radii)) + 1)[..., None]

    def paint(self, colors: np.ndarray) -> np.ndarray:
        """(height, width, 3) bytes, on white."""
        table = np.vstack([colors * self._light, [255] * 3]).astype(np.float32)
        fine = table.take(self._shown, 0) * self._edges
        samples = (fine[i::FINE, j::FINE] for i in range(FINE) for j in range(FINE))
        return (np.sum(list(samples), 0) / FINE**2).round().astype(np.uint8)


@serial
def _splat(
    places: np.ndarray, radii: np.ndarray, rows: np.ndarray, height: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    shown = np.full((height, width), -1, np.int32)
    depths = np.full((height, width), -np.inf, np.float32)
    for i in rows:
        u, v, radius = places[i, 0], places[i, 1], radii[i]
        if not (-radius < u < width + radius and -radius < v < height + radius):
            continue
        for y in range(max(int(v - radius), 0), min(int(v + radius) + 1, height)):
            for x in range(max(int(u - radius), 0), min(int(u + radius) + 1, width)):
                inside = radius**2 - (x + 0.5 - u) ** 2 - (y + 0.5 - v) ** 2
                depth = places[i, 2] + np.sqrt(abs(inside))
                if inside >= 0 and depth > depths[y, x]:
                    shown[y, x], depths[y, x] = i, depth
    return shown, depths


@serial
def _edges(depths: np.ndarray, reach: int) -> np.ndarray:
    """Eye-dome lighting (Boucheny, 2009): what lies just behind something nearer is darker."""
    light = np.ones(depths.shape, np.float32)
    for y in range(reach, depths.shape[0] - reach):
        for x in range(reach, depths.shape[1] - reach):
            if depths[y, x] > -np.inf:
                for dy, dx in ((-reach, 0), (reach, 0), (0, -reach), (0, reach)):
                    gap = (depths[y + dy, x + dx] - depths[y, x]) / reach
                    light[y, x] -= 0.12 * min(max(gap - 2, 0) / 6, 1)
    return light

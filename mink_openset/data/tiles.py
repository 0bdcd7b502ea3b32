"""Cutting a scan of any size into tiles, each with a margin, on one voxel grid."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from pydantic import Field, NonNegativeInt

from mink_openset.data.frame import Frame, check_width, essentials, local, sample, to_scene
from mink_openset.data.scene import Scene
from mink_openset.data.voxels import DEPTH
from mink_openset.io.cloud import PointCloud
from mink_openset.io.shelf import Shelf
from mink_openset.jit import serial
from mink_openset.settings import Settings
from mink_openset.sparse.grid import bounds
from mink_openset.spool import Spool

MARGIN = -1  # in place of a row
PLANNING_POINTS = 100_000
MEGABYTES = 500  # of tiles in memory


class TileSettings(Settings):
    points: int = Field(1_000_000, ge=1000)
    margin: NonNegativeInt = 48


class Tile(NamedTuple):
    """`rows` has each point's row in the scan, ascending, or MARGIN if it is another tile's."""

    scene: Scene
    rows: np.ndarray


@dataclass
class _Leaf:
    """`box` has the low and the high x and y of the tile's own points."""

    origin: np.ndarray
    box: np.ndarray
    pieces: list[Callable[[], Tile]] = field(default_factory=list)
    own_points: int = 0


@dataclass
class _Cut:
    axis: int
    at: float
    below: "_Leaf | _Cut"
    above: "_Leaf | _Cut"


class Tiles:
    """The plan is halved where the points are, until each part is small enough. So the cost follows
    the points and not the extent. Cuts and origins lie between the network's coarsest voxels."""

    def __init__(
        self,
        positions: np.ndarray,
        total: int,
        voxel_size: float,
        settings: TileSettings,
        source: str,
    ) -> None:
        """`positions` is a (3, N) sample, in the frame, of the `total` points to come."""
        self._voxel_size, self._block = voxel_size, voxel_size * 2**DEPTH
        self._margin, self._source = voxel_size * settings.margin, source
        self._most = max(settings.points * positions.shape[1] / max(total, 1), 1)
        self._index, self._spool = np.min_scalar_type(-total - 1), Spool(MEGABYTES)
        self._leaves: list[_Leaf] = []
        self._root = self._plan(positions, np.array([[-np.inf] * 2, [np.inf] * 2]))

    def _plan(self, xyz: np.ndarray, box: np.ndarray) -> _Leaf | _Cut:
        """`xyz` is the part of the sample that lies in the box or its margin."""
        everything = np.arange(xyz.shape[1])
        own = _inside(xyz, everything, box)
        core = xyz[:, own] if own.any() else np.zeros((3, 1))
        low, middle, high = np.quantile(core, [0.01, 0.5, 0.99], 1, method="lower")
        middle, axis = (middle / self._block).round() * self._block, np.argmax((high - low)[:2])
        # A tile narrower than its margin would be little smaller for being cut.
        if len(own) <= self._most or high[axis] - low[axis] <= max(self._margin, 2 * self._block):
            self._leaves.append(_Leaf(middle, box))
            return self._leaves[-1]
        ends = (np.array([low[axis], high[axis]]) // self._block + (1, 0)) * self._block
        at, (lower, upper) = np.clip(middle[axis], *ends), (box.copy(), box.copy())
        lower[1, axis] = upper[0, axis] = at
        below, above = _sides(xyz[axis], everything, at, self._margin)
        return _Cut(
            int(axis), at, self._plan(xyz[:, below], lower), self._plan(xyz[:, above], upper)
        )

    def add(
        self,
        cloud: PointCloud,
        frame: Frame,
        first_row: int | None,
        labels: np.ndarray | None = None,
    ) -> None:
        """Takes the `essentials` of a part of the scan, or with no `first_row`, of a neighbour."""
        xyz, rows = frame.place(cloud)
        stack = [(self._root, np.arange(len(rows)))]
        while stack:
            node, points = stack.pop()
            if not len(points):
                continue
            if isinstance(node, _Cut):
                sides = _sides(xyz[node.axis], points, node.at, self._margin)
                stack += zip((node.below, node.above), sides, strict=True)
                continue
            chosen, own = (
                rows.take(points),
                _inside(xyz, points, node.box) & (first_row is not None),
            )
            scene = frame.scene(cloud, local(xyz, points, node.origin), chosen, labels)
            scene = replace(scene, origin=scene.origin - node.origin)
            places = np.where(own, chosen.astype(self._index) + (first_row or 0), MARGIN)
            node.pieces.append(self._spool.put(Tile(scene, places)))
            node.own_points += int(np.count_nonzero(own))

    def __len__(self) -> int:
        return sum(leaf.own_points > 0 for leaf in self._leaves)

    def __iter__(self) -> Iterator[Tile]:
        """Once only: each tile's memory is free for what is made of it."""
        for leaf in self._leaves:
            if leaf.own_points:
                scenes, rows = zip(*(piece() for piece in leaf.pieces), strict=True)
                tile = Tile(Scene.join(scenes), np.concatenate(rows))
                del scenes, rows, leaf.pieces[:]
                check_width(bounds(tile.scene.xyz).T, self._voxel_size, self._source)
                yield tile


@serial
def _sides(
    values: np.ndarray, points: np.ndarray, at: float, margin: float
) -> tuple[np.ndarray, np.ndarray]:
    """The points that each side of a cut takes."""
    below, above, belows, aboves = np.empty_like(points), np.empty_like(points), 0, 0
    for point in points:
        below[belows] = above[aboves] = point
        belows += values[point] < at + margin
        aboves += values[point] >= at - margin
    return below[:belows], above[:aboves]


@serial
def _inside(xyz: np.ndarray, points: np.ndarray, box: np.ndarray) -> np.ndarray:
    found = np.empty(len(points), np.bool_)
    for i, point in enumerate(points):
        x, y = xyz[0, point], xyz[1, point]
        found[i] = (x >= box[0, 0]) & (x < box[1, 0]) & (y >= box[0, 1]) & (y < box[1, 1])
    return found


class Surroundings(NamedTuple):
    """What a scan takes from its survey: its frame, and its neighbours' edges with theirs."""

    frame: Frame
    borrowed: list[tuple[PointCloud, Frame]]


def cut(
    scan: Shelf,
    features: Collection[str],
    voxel_size: float,
    settings: TileSettings,
    *,
    surroundings: Surroundings | None = None,
    label: Callable[[PointCloud], np.ndarray | None] = lambda _: None,
) -> list[Tile] | Tiles:
    """A scan that fits one tile stays in memory. Any other waits in a spool."""
    if surroundings is None and len(scan.sizes) == 1 and scan.points <= settings.points:
        (cloud,) = scan
        return [Tile(*to_scene(cloud, features, voxel_size, label(cloud)))]

    some = sample(scan, features, scan.points)
    frame, borrowed = surroundings or (Frame.of(some), [])
    some = some.take(np.arange(0, len(some), len(some) // PLANNING_POINTS + 1))
    tiles = Tiles(frame.place(some)[0], scan.points, voxel_size, settings, scan.source)
    for cloud, first_row in zip(scan, accumulate(scan.sizes, initial=0), strict=False):
        tiles.add(essentials(cloud, features), frame, first_row, label(cloud))
    for cloud, its_frame in borrowed:
        tiles.add(cloud, its_frame, None)
    return tiles

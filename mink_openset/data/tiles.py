"""Cutting a scan of any size into tiles, each with a margin, on one voxel grid."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from pydantic import Field, NonNegativeInt

from mink_openset.data.frame import Frame, check_width, essentials, local, sample, to_scene
from mink_openset.data.scene import Scene
from mink_openset.data.voxels import DEPTH
from mink_openset.io.cloud import PointCloud
from mink_openset.io.shelf import Shelf
from mink_openset.settings import Settings
from mink_openset.sparse.grid import bounds
from mink_openset.spool import Spool

MARGIN = -1  # in place of a row
PLANNING_POINTS = 100_000
MEGABYTES = 500  # of tiles in memory


class TileSettings(Settings):
    points: int = Field(1_000_000, ge=1000)
    margin: NonNegativeInt = 64


class Tile(NamedTuple):
    """`rows` has each point's row in the scan, ascending, or MARGIN if it is another tile's."""

    scene: Scene
    rows: np.ndarray


@dataclass
class _Leaf:
    origin: np.ndarray
    pieces: list[Callable[[], Tile]] = field(default_factory=list)


@dataclass
class _Cut:
    axis: int
    at: float
    below: "_Leaf | _Cut"
    above: "_Leaf | _Cut"


class Tiles(Sequence[Tile]):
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
        self._margin, self._spool, self._source = (
            voxel_size * settings.margin,
            Spool(MEGABYTES),
            source,
        )
        self._most = max(settings.points * positions.shape[1] / max(total, 1), 1)
        self._index = np.min_scalar_type(-total - 1)
        self._leaves: list[_Leaf] = []
        self._root = self._plan(positions, np.ones(positions.shape[1], bool))

    def _plan(self, xyz: np.ndarray, own: np.ndarray) -> _Leaf | _Cut:
        core = xyz[:, own] if own.any() else np.zeros((3, 1))
        low, middle, high = np.quantile(core, [0.01, 0.5, 0.99], 1, method="lower")
        middle, axis = (middle / self._block).round() * self._block, np.argmax((high - low)[:2])
        at, narrowest = middle[axis], max(self._margin, 2 * self._block)
        # A tile narrower than its margin would be little smaller for being cut.
        if len(own) <= self._most or high[axis] - low[axis] <= narrowest:
            self._leaves.append(_Leaf(middle))
            return self._leaves[-1]
        at = np.clip(
            at, *((np.array([low[axis], high[axis]]) // self._block + (1, 0)) * self._block)
        )
        below, above = (self._plan(xyz[:, r], o) for r, o in self._sides(xyz[axis], own, at))
        return _Cut(int(axis), at, below, above)

    def _sides(
        self, values: np.ndarray, own: np.ndarray, at: float
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each side of a cut, the points that it takes, and which of those are its own."""
        below = values < at
        for taken, inside in (
            (values < at + self._margin, below),
            (values >= at - self._margin, ~below),
        ):
            rows = np.flatnonzero(taken)
            yield rows, (own & inside)[rows]

    def add(
        self,
        cloud: PointCloud,
        frame: Frame,
        first_row: int | None,
        labels: np.ndarray | None = None,
    ) -> None:
        """Takes the `essentials` of a part of the scan, or with no `first_row`, of a neighbour."""
        xyz, rows = frame.place(cloud)
        everything = np.arange(len(rows)), np.full(len(rows), first_row is not None)
        stack = [(self._root, *everything)]
        while stack:
            node, points, own = stack.pop()
            if not len(points):
                continue
            if isinstance(node, _Cut):
                sides = self._sides(xyz[node.axis].take(points), own, node.at)
                for child, (taken, still) in zip((node.below, node.above), sides, strict=True):
                    stack.append((child, points[taken], still))
                continue
            chosen = rows[points]
            scene = frame.scene(cloud, local(xyz, points, node.origin), chosen, labels)
            piece = Tile(
                scene, np.where(own, chosen + (first_row or 0), MARGIN).astype(self._index)
            )
            node.pieces.append(self._spool.put(piece))

    def __len__(self) -> int:
        return sum(bool(leaf.pieces) for leaf in self._leaves)

    def __getitem__(self, index: int) -> Tile:  # type: ignore[override]
        leaf = [leaf for leaf in self._leaves if leaf.pieces][index]
        scenes, rows = zip(*(piece() for piece in leaf.pieces), strict=True)
        tile = Tile(Scene.join(scenes), np.concatenate(rows))
        check_width(bounds(tile.scene.xyz).T, self._voxel_size, self._source)
        return tile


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
) -> Sequence[Tile]:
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

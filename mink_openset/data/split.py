"""The labelled scenes of one split."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mink_openset.data.scene import IGNORED, UNKNOWN, Scene
from mink_openset.data.settings import DataSettings
from mink_openset.data.sources import SOURCES
from mink_openset.data.tiles import MARGIN, Tile, TileSettings, cut
from mink_openset.errors import InputError, suggest
from mink_openset.io.cloud import PointCloud
from mink_openset.io.shelf import Shelf
from mink_openset.spool import Spool

CACHE_POINTS = 30_000_000  # under 1 GB
DEFAULT_TILES = TileSettings()


class Split:
    """Reads scans on demand, as tiles whose margins have no label. It keeps as many as fit in the
    cache. Beyond that, a scan of one tile is read again, and a larger one waits in a spool.

    For `training`, unknown points are removed, or lose their label.
    """

    def __init__(
        self,
        data: DataSettings,
        name: str,
        tiles: TileSettings = DEFAULT_TILES,
        *,
        training: bool = False,
    ) -> None:
        self.card, self._data, self._tiles, self._training = data.task, data, tiles, training
        self.name = name
        splits = {str(key): entries for key, entries in self.card.splits.items() if entries}
        if name not in splits:
            way_out = f"set it, or {suggest(name, splits)}" if splits else "set it"
            raise InputError(f"data.splits.{name}: the card has no such split; {way_out}")
        self.source = SOURCES[self.card.layout](data.root, self.card.label_field)
        found = (scene for entry in splits[name] for scene in self.source.find(entry))
        self.names = list(dict.fromkeys(found))
        self._kept: dict[int, list[Callable[[], Scene]]] = {}
        self._room, self._spool = CACHE_POINTS, Spool()

    def __len__(self) -> int:
        return len(self.names)

    def place(self, index: int) -> str:
        return self.source.place(self.names[index])

    def tiles(self, index: int) -> Sequence[Callable[[], Scene]]:
        """For each tile of that scan, the function that gives it."""
        if index in self._kept:
            return self._kept[index]
        scan, data = Shelf(self.source.read(self.names[index])), self._data
        tiles = cut(scan, data.features, data.voxel_size, self._tiles, label=self._labels)
        scenes = map(self._scene, tiles)
        fits = scan.points <= self._room
        if not fits and len(tiles) > 1:
            self._kept[index] = list(map(self._spool.put, scenes))
            return self._kept[index]
        at_hand: list[Callable[[], Scene]] = [partial(replace, scene) for scene in scenes]
        if fits:
            self._room -= scan.points
            self._kept[index] = at_hand
        return at_hand

    def _labels(self, cloud: PointCloud) -> np.ndarray:
        return self.card.encode(self.source.codes(cloud), cloud.source)

    def _scene(self, tile: Tile) -> Scene:
        scene, unknown = tile.scene, tile.scene.labels <= UNKNOWN
        hidden = (tile.rows == MARGIN) | (unknown & self._training)
        scene = replace(scene, labels=np.where(hidden, IGNORED, scene.labels))
        if self._training and not self._data.keep_unknown:
            return scene.take(np.flatnonzero(~unknown))
        return scene

"""The labelled scenes of one split."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from mink_openset.data.card import Card
from mink_openset.data.cells import one_in_each
from mink_openset.data.objects.collection import Collection
from mink_openset.data.objects.wholes import whole_scene
from mink_openset.data.scene import IGNORED, UNKNOWN, Scene
from mink_openset.data.settings import DataSettings
from mink_openset.data.sources import SOURCES
from mink_openset.data.tiles import MARGIN, Tile, Tiles, TileSettings, cut
from mink_openset.errors import InputError, suggest
from mink_openset.io.cloud import PointCloud
from mink_openset.io.shelf import Shelf
from mink_openset.spool import Spool

CACHE_POINTS = 30_000_000  # under 1 GB
DEFAULT_TILES = TileSettings()


class Split:
    """Reads scans on demand, as tiles whose margins have no label. It keeps as many as fit in the
    cache. Beyond that, a scan of one tile is read again, and a larger one waits in a spool.

    For `training`, unknown points are removed, or lose their label, and the rest are thinned.
    """

    guessed = False  # whether a model made the labels of the old classes

    def __init__(
        self,
        data: DataSettings,
        name: str,
        tiles: TileSettings = DEFAULT_TILES,
        *,
        training: bool = False,
        task: Card | None = None,
    ) -> None:
        """The labels are those of `task`, if a model numbers the classes otherwise than `data`."""
        self._own, self._data, self._tiles, self._training = data.task, data, tiles, training
        self.name, self.card = name, task or self._own
        splits = {str(key): entries for key, entries in self._own.splits.items() if entries}
        if name not in splits:
            way_out = f"set it, or {suggest(name, splits)}" if splits else "set it"
            raise InputError(f"data.splits.{name}: the card has no such split; {way_out}")
        self.source = SOURCES[self._own.layout](data.root, self._own.label_field)
        self.names = self.source.scenes(splits[name])
        if isinstance(self.source, Collection):
            self._kinds = self._label_objects(self.source)
            self.names = list(self._kinds)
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
        if self.card.whole:
            # Each step draws its points from twice as many.
            scene = whole_scene(scan, data.features, data.cloud_points * (1 + self._training))
            scene.labels[:] = self._kinds[self.names[index]]
            tiles: list[Tile] | Tiles = [Tile(scene, np.arange(len(scene)))]
        else:
            tiles = cut(scan, data.features, data.voxel_size, self._tiles, label=self._labels)
        scenes, fits = map(self._scene, tiles), scan.points <= self._room
        if not fits and len(tiles) > 1:
            self._kept[index] = list(map(self._spool.put, scenes))
            return self._kept[index]
        at_hand: list[Callable[[], Scene]] = [partial(replace, scene) for scene in scenes]
        if fits:
            self._room -= sum(len(tile()) for tile in at_hand)
            self._kept[index] = at_hand
        return at_hand

    def known_points(self, index: int) -> list[np.ndarray]:
        """For each tile of that scan, the points of each known class."""
        name, classes = self.names[index], len(self.card.known)
        counts = self.source.counts(name)
        if counts and sum(counts.values()) <= self._tiles.points:
            labels = self._own.encode(np.array(list(counts)), name, self.card)
            sizes = np.array(list(counts.values()))[labels >= 0]
            return [np.bincount(labels[labels >= 0], sizes, classes).astype(int)]
        found = (tile().labels for tile in self.tiles(index))
        return [np.bincount(labels[labels >= 0], minlength=classes) for labels in found]

    def _label_objects(self, source: Collection) -> dict[str, int]:
        """Those that count, so that no other is ever read."""
        labels, table = {}, self.card.labels
        for name in self.names:
            kinds = source.kinds(name)
            if not (own := self._own.class_of(kinds)) and source.must_be_listed:
                raise InputError(
                    f"{name}: its folder, '{kinds[-1]}', is no class of the card; "
                    "list it under known, unknown or ignored"
                )
            label = table.get(self.card.spelling(own or "") or "", IGNORED)
            if label >= 0 or (label != IGNORED and not self._training):
                labels[name] = label
        if not labels:
            raise InputError(f"data.splits.{self.name}: has no object of the card's classes")
        return labels

    def _labels(self, cloud: PointCloud) -> np.ndarray:
        return self._own.encode(self.source.codes(cloud), cloud.source, self.card)

    def _scene(self, tile: Tile) -> Scene:
        scene, unknown = tile.scene, tile.scene.labels <= UNKNOWN
        hidden = (tile.rows == MARGIN) | (unknown & self._training)
        scene = replace(scene, labels=np.where(hidden, IGNORED, scene.labels))
        if self._training and not self._data.keep_unknown:
            scene = scene.take(np.flatnonzero(~unknown))
        if self._training and self._data.spacing:
            scene = scene.take(one_in_each(np.ascontiguousarray(scene.xyz.T), self._data.spacing))
        return scene


def scenes_in(data: DataSettings, split: str, task: Card | None = None) -> Split | None:
    """That split, if the data's folder has it."""
    with suppress(InputError):
        if data.task.layout != "rooms" or not data.root:
            return Split(data, split, task=task)
    return None

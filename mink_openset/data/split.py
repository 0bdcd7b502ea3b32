"""The labelled scenes of one split."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mink_openset.data.scene import IGNORED, UNKNOWN, Scene, to_scene
from mink_openset.data.settings import DataSettings
from mink_openset.data.sources import SOURCES
from mink_openset.errors import InputError, suggest

CACHE_POINTS = 30_000_000  # under 1 GB


class Split(Sequence[Scene]):
    """Reads scenes on demand, and keeps as many as fit in the cache.

    For `training`, unknown points are removed, or lose their label.
    """

    def __init__(self, data: DataSettings, name: str, *, training: bool = False) -> None:
        self.card, self._data, self._training = data.task, data, training
        splits = {str(key): entries for key, entries in self.card.splits.items() if entries}
        if name not in splits:
            way_out = f"set it, or {suggest(name, splits)}" if splits else "set it"
            raise InputError(f"data.splits.{name}: the card has no such split; {way_out}")
        self.source = SOURCES[self.card.layout](data.root, self.card.label_field)
        found = (scene for entry in splits[name] for scene in self.source.find(entry))
        self.names = list(dict.fromkeys(found))
        self._cache: dict[int, Scene] = {}
        self._room = CACHE_POINTS

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Scene:  # type: ignore[override]
        if index in self._cache:
            return self._cache[index]
        cloud, codes = self.source.read(self.names[index])
        labels = self.card.encode(codes, cloud.source)
        scene, _ = to_scene(cloud, self._data.features, self._data.voxel_size, labels)
        if self._training:
            scene = self._hide_unknown(scene)
        if len(scene) <= self._room:
            self._cache[index] = scene
            self._room -= len(scene)
        return scene

    def _hide_unknown(self, scene: Scene) -> Scene:
        unknown = scene.labels == UNKNOWN
        if self._data.keep_unknown:
            return replace(scene, labels=np.where(unknown, IGNORED, scene.labels))
        return scene.take(np.flatnonzero(~unknown))

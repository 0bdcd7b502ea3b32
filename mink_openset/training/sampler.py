"""Which crops a training step sees."""

from collections.abc import Callable, Iterator

import numpy as np

from mink_openset import ranks
from mink_openset.config import Config
from mink_openset.data.blocks import column
from mink_openset.data.scene import Scene
from mink_openset.data.split import Split
from mink_openset.data.tiles import TileSettings
from mink_openset.data.transforms import crop
from mink_openset.errors import InputError
from mink_openset.progress import say, track

SMALLEST_TILE = 250_000  # points; a crop is searched for among all of its tile's


def training_tiles(config: Config) -> TileSettings:
    return TileSettings(points=max(SMALLEST_TILE, 8 * config.train.crop_points), margin=0)


def count_known(split: Split, allow_none: bool = False) -> tuple[list[tuple[int, int]], np.ndarray]:
    """The scan and the number of each tile, and its (tiles, classes) points. Reading every scan
    also finds a bad file before training, unless `preprocess` has done both."""
    rows = ranks.share_out(split.known_points, range(len(split)))
    scans = list(track(rows, f"reading {split.name}", total=len(split)))
    counts = np.array([tile for scan in scans for tile in scan])
    if not (counts.any() or (allow_none and len(counts))):
        raise InputError(f"data.splits.{split.name}: has no point of a known class; check the card")
    return [(i, tile) for i, scan in enumerate(scans) for tile in range(len(scan))], counts


class Sampler:
    """Draws a class, then one of its points, and crops around it, which favours rare classes."""

    def __init__(self, config: Config, split: Split | None = None) -> None:
        self.split = split or Split(config.data, "train", training_tiles(config), training=True)
        self._config = config
        self._tiles, self._counts = count_known(self.split)
        self.frequencies = self._counts.sum(0) / self._counts.sum()
        for name, frequency in zip(self.split.card.known, self.frequencies, strict=True):
            if not (frequency or (config.learn.base and config.data.card.whole)):
                say(f"note: no training data is of class '{name}', so it is not trained")
        odds = (self.frequencies > 0) * self.frequencies ** (1 - config.train.balance_crops)
        self._class_odds = odds / odds.sum()

    def draw(
        self,
        rng: np.random.Generator,
        points: int,
        take: Callable[[Scene, np.ndarray], Scene] = Scene.take,
    ) -> Scene:
        """A crop, block or object, of one point up to that many. `take` cuts it out."""
        label = rng.choice(len(self._class_odds), p=self._class_odds)
        counts = self._counts[:, label]
        scan, tile = self._tiles[rng.choice(len(counts), p=counts / counts.sum())]
        scene = self.split.tiles(scan)[tile]()
        rows = np.flatnonzero(scene.labels == label)  # Thinning may have left none of them.
        centre = rng.choice(rows) if len(rows) else 0
        data, intake = self._config.data, self._config.intake
        if not (intake.whole or self._config.on_blocks):
            return data.augment(take(scene, crop(scene, centre, points)), rng)
        scene = scene if intake.whole else take(scene, column(scene.xyz, centre, intake.width))
        count = min(len(scene), intake.points, points)
        return data.augment(scene.take(rng.choice(len(scene), count, replace=False)), rng)

    def objects(self, rng: np.random.Generator, most: int) -> Iterator[Scene]:
        """The labelled ones as they are, each once at most. The classes take turns."""
        labelled = rng.permutation(np.flatnonzero(self._counts.any(1)))
        members = self._counts[labelled] > 0
        for number in labelled[members.cumsum(0)[members].argsort(kind="stable")[:most]]:
            (tile,) = self.split.tiles(self._tiles[number][0])
            yield tile().take(np.arange(self._config.intake.points))

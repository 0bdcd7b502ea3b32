"""Which crops a training step sees."""

import numpy as np

from mink_openset import ranks
from mink_openset.config import Config
from mink_openset.data.scene import Scene
from mink_openset.data.split import Split
from mink_openset.data.transforms import crop
from mink_openset.errors import InputError
from mink_openset.progress import say, track


def count_known(split: Split, name: str) -> np.ndarray:
    """(scenes, classes) points. Reading every scene also finds a bad file before training."""

    def count(index: int) -> np.ndarray:
        labels = split[index].labels
        return np.bincount(labels[labels >= 0], minlength=len(split.card.known))

    rows = ranks.share_out(count, range(len(split)))
    counts = np.array(list(track(rows, f"reading {name}", total=len(split))))
    if not counts.any():
        raise InputError(f"data.splits.{name}: has no point of a known class; check the card")
    return counts


class Sampler:
    """Draws a class, then one of its points, and crops around it, which favours rare classes."""

    def __init__(self, config: Config) -> None:
        self.split, self._config = Split(config.data, "train", training=True), config
        self._counts = count_known(self.split, "train")
        self.frequencies = self._counts.sum(0) / self._counts.sum()
        for name, frequency in zip(self.split.card.known, self.frequencies, strict=True):
            if not frequency:
                say(f"note: no training point is of class '{name}', so it cannot be learned")
        odds = (self.frequencies > 0) * self.frequencies ** (1 - config.train.balance_crops)
        self._class_odds = odds / odds.sum()

    def draw(self, rng: np.random.Generator, points: int) -> Scene:
        """A crop of at least one point, and at most that many."""
        label = rng.choice(len(self._class_odds), p=self._class_odds)
        counts = self._counts[:, label]
        scene = self.split[int(rng.choice(len(counts), p=counts / counts.sum()))]
        centre = rng.choice(np.flatnonzero(scene.labels == label))
        return self._config.data.augment(crop(scene, centre, points), rng)

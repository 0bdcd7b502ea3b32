"""How well the known classes are told apart."""

from collections.abc import Iterable

import numpy as np

from mink_openset.data.scene import IGNORED, UNKNOWN


class Confusion:
    """Points by true class and predicted class. The last row holds the truly unknown points."""

    def __init__(self, classes: int) -> None:
        self.counts = np.zeros((classes + 1, classes), np.int64)

    def add(self, labels: np.ndarray, predicted: np.ndarray) -> None:
        classes = self.counts.shape[1]
        rows = np.where(labels <= UNKNOWN, classes, labels).astype(np.int64)
        cells = (rows * classes + predicted)[labels != IGNORED]
        self.counts += np.bincount(cells, minlength=self.counts.size).reshape(self.counts.shape)

    def iou(self) -> list[float | None]:
        """Percentages; None for a class that is neither present nor predicted.

        An unknown point counts as a false positive of the class that it was given.
        """
        hits = self.counts.diagonal()
        unions = self.counts[:-1].sum(1) + self.counts.sum(0) - hits
        return [float(100 * h / u) if u else None for h, u in zip(hits, unions, strict=True)]

    def recall(self) -> list[float | None]:
        """Percentages of each known class's points that are given it."""
        totals = zip(self.counts.diagonal(), self.counts[:-1].sum(1), strict=True)
        return [float(100 * hits / total) if total else None for hits, total in totals]

    def accuracy(self, classes: slice = slice(None)) -> float | None:
        """Over the points of those known classes."""
        hits, total = self.counts.diagonal()[classes].sum(), self.counts[:-1][classes].sum()
        return float(100 * hits / total) if total else None


def shows_old_classes(points: np.ndarray) -> bool:
    """From the points of each. Where only new classes are labelled, the code for no label may be
    that of one old class."""
    return bool(np.count_nonzero(points) >= min(len(points), 2))


def mean(figures: Iterable[float | None]) -> float | None:
    """Of those that are defined."""
    defined = [figure for figure in figures if figure is not None]
    return sum(defined) / len(defined) if defined else None

"""What a scan holds, from one pass in bounded memory."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np

from mink_openset import io
from mink_openset.io.cloud import LABELS, PointCloud
from mink_openset.io.crs import Crs

MOST_CODES = 2000  # A field with more values holds no classes.


@dataclass
class Summary:
    """Attributes:
    finite: how many points have a position. `min` and `max` are of those, in the file's units.
    labels: the points of each code in `label_field`.
    """

    fields: list[str]
    crs: Crs | None
    label_field: str | None
    points: int = 0
    finite: int = 0
    min: list[float] | None = None
    max: list[float] | None = None
    labels: Counter[int] = field(default_factory=Counter)

    @classmethod
    def of(cls, path: Path) -> "Summary":
        clouds = io.chunks(path)
        summary = cls.starting(first := next(clouds))
        for cloud in chain([first], clouds):
            summary.add(cloud)
        return summary

    @classmethod
    def starting(cls, cloud: PointCloud) -> "Summary":
        """With nothing counted yet."""
        return cls(list(cloud.fields), cloud.crs, cloud.key(*LABELS))

    def add(self, cloud: PointCloud) -> None:
        xyz = cloud.xyz()
        xyz = xyz.compress(np.isfinite(xyz).all(0), 1)
        self.points, self.finite = self.points + len(cloud), self.finite + xyz.shape[1]
        if xyz.size:
            self.min = np.minimum(xyz.min(1), self.min or np.inf).tolist()
            self.max = np.maximum(xyz.max(1), self.max or -np.inf).tolist()
        if self.label_field:
            self._count(cloud.fields[self.label_field])

    def _count(self, values: np.ndarray) -> None:
        if values.ndim == 1 and values.dtype.kind in "iuf":
            codes, counts = np.unique(values[np.isfinite(values)], return_counts=True)
            if len(codes) <= MOST_CODES and (codes == codes.round()).all():
                self.labels.update(dict(zip(map(int, codes), counts.tolist(), strict=True)))
                if len(self.labels) <= MOST_CODES:
                    return
        self.label_field, self.labels = None, Counter()

"""Where a scan lies."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mink_openset import io
from mink_openset.io.crs import Crs
from mink_openset.io.summary import Summary

METRES_IN_A_DEGREE = 111_000


@dataclass(frozen=True)
class Outline:
    """`box` has the low and the high x and y, in the file's units."""

    path: Path
    points: int
    box: np.ndarray
    crs: Crs | None

    @classmethod
    def of(cls, path: Path) -> "Outline | None":
        """None if no point has a position. A LAS header tells all this; others are read through."""
        if io.FORMATS.get(path.suffix.lower()) == io.FORMATS[".las"]:
            first = next(io.chunks(path, 1))
            header = first.extras.header  # type: ignore[attr-defined]
            points, corners, crs = header.point_count, [header.mins, header.maxs], first.crs
        else:
            summary = Summary.of(path)
            points, corners, crs = summary.finite, [summary.min, summary.max], summary.crs
        return cls(path, points, np.array(corners)[:, :2], crs) if points else None

    def in_units(self, metres: float) -> np.ndarray:
        """That length along x and along y."""
        if self.crs and self.crs.unit is None:
            return metres / METRES_IN_A_DEGREE / np.abs(np.cos(np.radians([self.box[0, 1], 0])))
        return np.full(2, metres / (self.crs.unit or 1) if self.crs else metres)

"""What a model says of one scan."""

from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mink_openset import io
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud

FIELDS = ("predicted_class", "confidence", "unknown_score", "is_unknown")


@dataclass(frozen=True)
class Prediction:
    """One row per input point, in input order.

    Attributes:
        labels: the likeliest known class, as the data set's own code.
        confidence: that class's probability among the known ones.
        scores: higher is more unknown.
        is_unknown: whether the score is above the model's threshold.

    A point with no finite position has the label -1, NaN for both numbers, and is not flagged.
    """

    cloud: PointCloud
    labels: np.ndarray
    confidence: np.ndarray
    scores: np.ndarray
    is_unknown: np.ndarray

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the input, whole, plus four fields. The extension picks the format.

        It may replace an earlier prediction of the same points, but no other file.
        """
        _check_destination(Path(path), self.cloud)
        values = self.labels, self.confidence, self.scores, self.is_unknown.astype(np.uint8)
        cloud = self.cloud if _is_prediction(self.cloud) else _free_the_names(self.cloud)
        io.write(cloud.with_fields(dict(zip(FIELDS, values, strict=True))), Path(path))


def _is_prediction(cloud: PointCloud) -> bool:
    return set(FIELDS) <= set(cloud.fields)


def _free_the_names(cloud: PointCloud) -> PointCloud:
    """Scanners write a `confidence` of their own, which is kept as `original_confidence`."""
    for name in filter(cloud.fields.__contains__, FIELDS):
        kept = name
        while kept in cloud.fields:
            kept = f"original_{kept}"
        cloud = cloud.with_fields({kept: cloud.fields[name]})
    return cloud


def _check_destination(path: Path, cloud: PointCloud) -> None:
    io.check_writable(path)
    if not path.exists() or path.stat().st_size == 0:
        return
    if Path(cloud.source).exists() and path.samefile(cloud.source):
        raise InputError(f"{path}: is the input, which is never overwritten; choose another name")
    with suppress(InputError):
        earlier = io.read(path)
        if _is_prediction(earlier) and np.array_equal(earlier.xyz(), cloud.xyz(), equal_nan=True):
            return
    raise InputError(
        f"{path}: exists and is no prediction of {cloud.source}; move it, or choose another name"
    )

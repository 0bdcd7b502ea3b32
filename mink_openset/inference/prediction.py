"""What a model says of one scan."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mink_openset import io
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud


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
        """Writes the input, whole, plus four fields. The extension picks the format."""
        check_destination(Path(path), Path(self.cloud.source))
        added = {
            "predicted_class": self.labels,
            "confidence": self.confidence,
            "unknown_score": self.scores,
            "is_unknown": self.is_unknown.astype(np.uint8),
        }
        io.write(self.cloud.with_fields(added), Path(path))


def check_destination(path: Path, source: Path) -> None:
    """A prediction may replace an earlier prediction, but no input and no other file."""
    io.writer_for(path)
    if not path.exists() or path.stat().st_size == 0:
        return
    if source.exists() and path.samefile(source):
        raise InputError(f"{path}: is the input, which is never overwritten; choose another name")
    try:
        replaceable = "unknown_score" in io.read(path).fields
    except InputError:
        replaceable = False
    if not replaceable:
        raise InputError(f"{path}: exists and is not a prediction; move it, or choose another name")

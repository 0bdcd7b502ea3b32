"""What `init` learns from a folder of labelled scans."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from mink_openset import io
from mink_openset.data.frame import Frame, essentials
from mink_openset.data.transforms import squared_distances
from mink_openset.errors import InputError
from mink_openset.io.cloud import LABELS, PointCloud, is_prediction
from mink_openset.io.summary import Summary

OPTIONAL_FEATURES = ("color", "intensity", "returns")
NEIGHBOUR = 8  # A voxel as wide as the way to this one holds two or three points of a surface.
SAMPLE = 2000
PROBES, AROUND = 9, 100
FINEST_AERIAL = 0.12  # metres of spacing
MOST_CROWDING = 3  # A point of an aerial scan has at most that many times the mean density.
ROUND_SIZES = np.outer(10.0 ** np.arange(-3, 2), [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel().round(4)


@dataclass(frozen=True)
class Inspection:
    """Attributes:
    features: those that the scan has fields for, and whether their values vary.
    spacing: in metres, from a point to its NEIGHBOUR-th nearest.
    sensor: as `data.sensor` names it.
    places, codes: (2, N) x and y in the file's units, and the codes, of a sample of the points.
    """

    path: Path
    label_field: str
    labels: Counter[int]
    features: dict[str, bool]
    spacing: float
    sensor: str
    places: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, path: Path) -> "Inspection":
        clouds = io.chunks(path)
        first = next(clouds)
        if is_prediction(first.fields):
            raise InputError(f"{path}: is a prediction")
        summary, samples, (xyz, _, crs) = Summary.starting(first), [], first.metres()
        crowding = _Crowding(xyz.T)
        for cloud in chain([first], clouds):
            summary.add(cloud)
            if cloud is not first:
                crowding.add(cloud.metres(crs)[0].T)
            if field := summary.label_field:
                table = np.vstack([*cloud.axes()[:2], cloud.fields[field]])[
                    :, :: len(cloud) // SAMPLE + 1
                ]
                samples.append(table[:, np.isfinite(table).all(0)])
        if not (summary.finite and summary.label_field and summary.labels):
            raise InputError(
                f"{path}: has no points with whole numbers in a field named {', '.join(LABELS)}; "
                f"its fields are {', '.join(summary.fields)}"
            )
        table, spacing = np.hstack(samples), _spacing(xyz.T)
        closer = spacing * crowding.factor()
        return cls(
            path,
            summary.label_field,
            summary.labels,
            _features(first),
            closer,
            _sensor(xyz.T, spacing, closer),
            table[:2],
            table[2],
        )

    @property
    def points(self) -> int:
        return self.labels.total()


def _features(cloud: PointCloud) -> dict[str, bool]:
    found = {}
    for name in OPTIONAL_FEATURES:
        with suppress(InputError):
            needed = essentials(cloud, [name])
            Frame.of(needed)  # Which refuses normals that stand where colour would.
            _, _, _, *columns = needed.fields.values()
            found[name] = any((column != column[:1]).any() for column in columns)
    return found


def _spacing(xyz: np.ndarray) -> float:
    if len(xyz) <= NEIGHBOUR:
        return np.nan
    tree = KDTree(xyz, balanced_tree=False, compact_nodes=False)
    distances = tree.query(xyz[:: len(xyz) // SAMPLE + 1], [NEIGHBOUR + 1])[0]
    return float(np.median(distances[distances > 0])) if distances.any() else np.nan


class _Crowding:
    """How much closer the points lie in the whole file than in its first part, which may be a thin
    sample of it, or one of several strips over the same ground."""

    def __init__(self, first: np.ndarray) -> None:
        self._probes = first[:: len(first) // PROBES + 1]
        self._nearest = np.full((len(self._probes), AROUND), np.inf)
        self.add(first)
        self._at_first = self._nearest[:, -1].copy()

    def add(self, xyz: np.ndarray) -> None:
        for probe, nearest in zip(self._probes, self._nearest, strict=True):
            distances = squared_distances(xyz, probe)
            both = np.append(nearest, distances[distances < nearest[-1]])
            nearest[:] = np.partition(both, AROUND - 1)[:AROUND]

    def factor(self) -> float:
        measured = np.isfinite(self._at_first) & (self._at_first > 0)
        squares = self._nearest[measured, -1] / self._at_first[measured]
        return float(np.median(squares) ** 0.5) if measured.any() else 1.0


def _sensor(xyz: np.ndarray, spacing: float, in_all: float) -> str:
    """Only a scan from above is sparse and even. A sweep crowds around its file's origin."""
    if not spacing > 0:
        return "stations"
    if _is_even(xyz, spacing):
        return "aerial" if in_all > FINEST_AERIAL else "stations"
    ranges = np.linalg.norm(xyz, axis=1)
    return "spinning" if np.linalg.norm(np.median(xyz, 0)) < np.median(ranges) / 2 else "stations"


def _is_even(xyz: np.ndarray, spacing: float) -> bool:
    cells = xyz[:, :2] // (8 * spacing)
    counts = np.unique(cells[:, 0] + 1j * cells[:, 1], return_counts=True)[1]
    return bool(np.average(counts, weights=counts) < MOST_CROWDING * counts.mean())


def common_features(scans: Sequence[Inspection]) -> list[str]:
    """A LAS has a place for each even where nothing was measured, and then it is constant. So are
    the returns of a bare field, but there they are true."""
    found = []
    for name in OPTIONAL_FEATURES:
        varies = any if name == "returns" else all
        real = [scan.features.get(name) for scan in scans if scan.points > 100]
        if all(name in scan.features for scan in scans) and real and varies(real):
            found.append(name)
    return found


def voxel_size(scans: Sequence[Inspection]) -> float:
    measured = [scan for scan in scans if scan.spacing > 0]
    if not measured:
        raise InputError(f"{scans[0].path.parent}: its scans have too few points to train on")
    # From above, the classes part at a hand's breadth over the ground.
    spacings = [scan.spacing / (2 if scan.sensor == "aerial" else 1) for scan in measured]
    weights = [scan.points for scan in measured]
    spacing = np.quantile(spacings, 0.5, weights=weights, method="inverted_cdf")
    return float(ROUND_SIZES[np.abs(np.log(ROUND_SIZES / spacing)).argmin()])

"""A predicted scan, ready to be looked at."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mink_openset import io
from mink_openset.data import asprs
from mink_openset.data.frame import Frame, essentials
from mink_openset.data.scene import IGNORED, UNKNOWN, Scene
from mink_openset.data.sources import with_labels
from mink_openset.errors import InputError
from mink_openset.inference.legend import Legend
from mink_openset.io.cloud import LABELS, PointCloud, plain_name
from mink_openset.io.meshes import object_chunks
from mink_openset.io.shelf import Shelf
from mink_openset.io.summary import MOST_CODES
from mink_openset.viz.thinning import thin

MOST_POINTS = 2_000_000


@dataclass(frozen=True)
class Exhibit:
    """Attributes:
    scene: the points that are shown. Its labels are the truth, or all IGNORED.
    predicted, scores: for those points; a class is its position among the legend's known ones.
    all_scores: those of the whole scan, so that counts do not depend on the thinning.
    """

    scene: Scene
    predicted: np.ndarray
    scores: np.ndarray
    all_scores: np.ndarray
    legend: Legend

    @classmethod
    def read(cls, path: Path, run: Path | None, changes: Mapping[str, Any]) -> "Exhibit":
        """Of a prediction file, or of any scan as that run's model predicts it."""
        if run is None:
            _field(first := next(parts := io.chunks(path)), "unknown_score")
            scan = Shelf(chain([first], parts))
            return cls.of(scan, scan.points)
        from mink_openset.inference.model import Model  # Only this needs torch.

        model = Model.load(run, changes)
        card = model.config.data.card
        scan = Shelf(object_chunks(path) if card.whole else with_labels(path, card.label_field))
        return cls.of((part.labelled() for part in model.stream(scan, progress=True)), scan.points)

    @classmethod
    def of(cls, parts: Iterable[PointCloud], total: int, most: int = MOST_POINTS) -> "Exhibit":
        """From the parts of a prediction that has `total` points."""
        kept, all_scores, crs, cell = [], [], None, 0.0
        for cloud in parts:
            scores = _field(cloud, "unknown_score").astype(np.float32)
            xyz, rows, crs = cloud.metres(crs)
            if not (scored := np.isfinite(scores[rows])).all():
                xyz, rows = xyz[:, scored], rows[scored]
            all_scores.append(scores[rows])
            chosen, cell = thin(xyz, all_scores[-1], most * len(cloud) // max(total, 1), cell)
            kept.append(cloud.take(rows[chosen]))
        if not sum(map(len, kept)):
            raise InputError(f"{cloud.source}: has no predicted point to show")

        shown = PointCloud.join(kept)
        legend = _stored(cloud.note) or _guessed(shown)
        scores = _field(shown, "unknown_score").astype(np.float32)
        predicted = _positions(
            _field(shown, "predicted_class"), dict(enumerate(legend.known.values()))
        )
        scene = replace(_own_look(shown), labels=_truth(shown, legend))
        return cls(scene, predicted, scores, np.concatenate(all_scores), legend)

    def thinned(self, most: int) -> "Exhibit":
        return self.take(
            thin(np.ascontiguousarray(self.scene.xyz.T, float), self.scores, most, 0)[0]
        )

    def take(self, rows: np.ndarray) -> "Exhibit":
        shown = self.scene.take(rows), self.predicted[rows], self.scores[rows]
        return Exhibit(*shown, self.all_scores, self.legend)


def _field(cloud: PointCloud, name: str) -> np.ndarray:
    return cloud.require(f"field '{name}'", "pass --run RUN to predict it first", name)


def _stored(note: str | None) -> Legend | None:
    with suppress(ValueError):
        return Legend.model_validate_json(note or "")
    return None


def _guessed(cloud: PointCloud) -> Legend:
    """From the values alone. Any true code is then a known class, but for LAS's that name none."""
    field, codes = cloud.key(*LABELS), set(np.unique(_field(cloud, "predicted_class")))
    names = asprs.NAMES if plain_name(field or "") == "classification" else {}
    if field and cloud.fields[field].dtype.kind in "iuf":
        codes |= set(np.unique(cloud.fields[field])) - set(asprs.IGNORED_NAMES if names else [255])
    listed = sorted(int(code) for code in codes if 0 <= code < 2**31)[:MOST_CODES]
    scores, flags = _field(cloud, "unknown_score"), _field(cloud, "is_unknown")
    below = np.nextafter(np.float32(scores.min()), np.float32(-np.inf))
    return Legend(
        known={names.get(code, f"class {code}"): [code] for code in listed},
        label_field=field,
        threshold=float(scores.astype(np.float32).max(initial=below, where=flags == 0)),
    )


def _positions(codes: np.ndarray, groups: dict[int, list[int]]) -> np.ndarray:
    """The key of the group that holds each code, or else IGNORED."""
    table = {code: key for key, group in groups.items() for code in group}
    distinct, places = np.unique(codes, return_inverse=True)
    return np.array([table.get(code, IGNORED) for code in distinct.tolist()], np.int16)[places]


def _truth(cloud: PointCloud, legend: Legend) -> np.ndarray:
    field = legend.label_field or ""
    codes = (
        None if legend.classified and plain_name(field) == "classification" else cloud.find(field)
    )
    if codes is None or codes.ndim > 1:
        return np.full(len(cloud), IGNORED, np.int16)
    unknown = [code for group in legend.unknown.values() for code in group]
    return _positions(codes, {**dict(enumerate(legend.known.values())), UNKNOWN: unknown})


def _own_look(cloud: PointCloud) -> Scene:
    """With its colour, or else its intensity. A LAS has a place for both even when it has none."""
    for feature in ("color", "intensity"):
        with suppress(InputError):
            some = essentials(cloud, [feature])
            if any(np.ptp(values) for values in list(some.fields.values())[3:]):
                return _scene(some)
    return _scene(essentials(cloud, []))


def _scene(cloud: PointCloud) -> Scene:
    frame = Frame.of(cloud)
    xyz, rows = frame.place(cloud)
    return frame.scene(cloud, np.ascontiguousarray(xyz.T, np.float32), rows, None)

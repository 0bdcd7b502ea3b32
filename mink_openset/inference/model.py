"""A trained model, as `mink_openset.load` returns it."""

import sys
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mink_openset import io
from mink_openset.data.card import NOT_PREDICTED
from mink_openset.data.objects.wholes import whole_scene
from mink_openset.data.tiles import MARGIN, Surroundings, cut
from mink_openset.errors import InputError
from mink_openset.inference.classification import Classification
from mink_openset.inference.legend import Legend
from mink_openset.inference.network import Network
from mink_openset.inference.prediction import Prediction
from mink_openset.inference.store import StoredModel
from mink_openset.io.cloud import PointCloud
from mink_openset.io.meshes import object_chunks
from mink_openset.io.shelf import Shelf
from mink_openset.openset.calibration import threshold_at
from mink_openset.progress import track
from mink_openset.spool import Spool

ADJUSTABLE = (
    "device",
    "engine",
    "precision",
    "openset.scorer",
    "openset.false_alarm_rate",
    "tiles",
    "tta",
)
MEGABYTES = 300  # of answers in memory
ALL = sys.maxsize  # points, in one part

Scan = str | PathLike[str] | PointCloud | ArrayLike


class Model:
    """Attributes:
    classes: the name of each class code that `predict` can give.
    scorer: the unknown score that `predict` reports.
    threshold: points that score above it are flagged as unknown.
    """

    def __init__(self, network: Network, thresholds: Mapping[str, np.ndarray]) -> None:
        self.network, self.config = network, network.config
        self.classes = {codes[0]: name for name, codes in self.config.data.task.known.items()}
        self.scorer = self.config.scorer
        card, rate = self.config.data.task, self.config.openset.false_alarm_rate
        self.tables = thresholds
        self.thresholds = {name: threshold_at(table, rate) for name, table in thresholds.items()}
        self.threshold = self.thresholds[self.scorer]
        classes = card.model_dump(include={"known", "unknown", "label_field"})
        self.legend = Legend(
            **classes, scorer=self.scorer, threshold=self.threshold, whole=card.whole
        )

    @classmethod
    def load(
        cls,
        run: str | PathLike[str],
        changes: Mapping[str, Any],
        adjustable: tuple[str, ...] = ADJUSTABLE,
    ) -> "Model":
        stored = StoredModel.read(Path(run))
        config = stored.config.changed(changes, adjustable)
        if list(config.data.task.known) != list(stored.config.data.task.known):
            raise InputError(
                f"data.unknown: the model knows {', '.join(stored.config.data.task.known)}; "
                "to change that, train again"
            )
        network = Network(config)
        network.load_state_dict(stored.weights)
        return cls(network, stored.thresholds)

    def predict(
        self,
        scan: Scan,
        *,
        color: ArrayLike | None = None,
        intensity: ArrayLike | None = None,
        returns: ArrayLike | None = None,
    ) -> Prediction:
        """Labels a file, or (N, 3) points in metres with z up and the fields the model takes.
        A classifier gives all the points their object's answer."""
        (prediction,) = self.stream(self._shelved(scan, color, intensity, returns))
        return prediction

    def classify(
        self,
        scan: Scan,
        *,
        color: ArrayLike | None = None,
        intensity: ArrayLike | None = None,
        returns: ArrayLike | None = None,
    ) -> Classification:
        """A classifier's answer for one object: a cloud or a mesh, of any size, with z up."""
        if not self.config.data.card.whole:
            raise InputError("classify: this model labels each point; call predict")
        return self._classify(self._shelved(scan, color, intensity, returns))

    def _shelved(self, scan: Scan, *fields: ArrayLike | None) -> Shelf:
        if not isinstance(scan, str | PathLike | PointCloud):
            return Shelf([PointCloud.from_arrays(scan, *fields)])
        if any(field is not None for field in fields):
            raise InputError("color=, intensity= and returns= go with an array; a file has its own")
        if isinstance(scan, PointCloud):
            return Shelf([scan])
        return Shelf((object_chunks if self.config.data.card.whole else io.chunks)(Path(scan), ALL))

    def _classify(self, scan: Shelf) -> Classification:
        data = self.config.data
        verdict = self.network.judge(whole_scene(scan, data.features, data.cloud_points))
        code, name = list(self.classes.items())[verdict.labels[0]]
        confidence, score = float(verdict.confidence[0]), float(verdict.scores[self.scorer][0])
        return Classification(scan.source, name, code, confidence, score, score > self.threshold)

    def stream(
        self, scan: Shelf, surroundings: Surroundings | None = None, progress: bool = False
    ) -> Iterator[Prediction]:
        """A prediction for each part of the scan, in memory that does not grow with it."""
        if self.config.data.card.whole:
            found = self._classify(scan)
            yield from (Prediction.of_object(cloud, found, self.legend) for cloud in scan)
            return
        data, starts, spool = self.config.data, np.cumsum([0, *scan.sizes]), Spool(MEGABYTES)
        tiles = cut(
            scan, data.features, data.voxel_size, self.config.tiles, surroundings=surroundings
        )
        codes = np.array(list(self.classes), np.int32)

        answers: list[list[Callable[[], list[np.ndarray]]]] = [[] for _ in scan.sizes]
        for scene, rows in track(tiles, "tiles") if progress else tiles:
            verdict, own = self.network.judge(scene), np.flatnonzero(rows != MARGIN)
            columns = rows, codes[verdict.labels], verdict.confidence, verdict.scores[self.scorer]
            for part, points in enumerate(
                np.split(own, rows[own].searchsorted(starts[1:-1].astype(rows.dtype)))
            ):
                if len(points):
                    answers[part].append(spool.put([values[points] for values in columns]))

        for cloud, start, pieces in zip(scan, starts, answers, strict=False):
            labels = np.full(len(cloud), NOT_PREDICTED, np.int32)
            confidence, scores = np.full((2, len(cloud)), np.nan, np.float32)
            for rows, *values in (piece() for piece in pieces):
                places = rows - start
                labels[places], confidence[places], scores[places] = values
            yield Prediction(
                cloud, labels, confidence, scores, scores > self.threshold, self.legend
            )

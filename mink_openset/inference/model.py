"""A trained model, as `mink_openset.load` returns it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mink_openset import io
from mink_openset.data.card import NOT_PREDICTED
from mink_openset.data.scene import to_scene
from mink_openset.errors import InputError
from mink_openset.inference.network import Network
from mink_openset.inference.prediction import Prediction
from mink_openset.inference.store import StoredModel
from mink_openset.io.cloud import PointCloud
from mink_openset.openset.calibration import threshold_at

ADJUSTABLE = ("device", "engine", "precision", "openset.scorer", "openset.false_alarm_rate")


class Model:
    """Attributes:
    classes: the name of each class code that `predict` can give.
    scorer: the unknown score that `predict` reports.
    threshold: points that score above it are flagged as unknown.
    """

    def __init__(self, network: Network, thresholds: Mapping[str, np.ndarray]) -> None:
        self.network, self.config = network, network.config
        self.classes = {codes[0]: name for name, codes in self.config.data.task.known.items()}
        self.scorer = self.config.openset.default_scorer
        self.threshold = threshold_at(thresholds[self.scorer], self.config.openset.false_alarm_rate)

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
        scan: str | PathLike[str] | PointCloud | ArrayLike,
        *,
        color: ArrayLike | None = None,
        intensity: ArrayLike | None = None,
    ) -> Prediction:
        """Labels a file, or (N, 3) points in metres with z up and the fields the model takes."""
        if not isinstance(scan, str | PathLike | PointCloud):
            cloud = PointCloud.from_arrays(scan, color, intensity)
        elif color is not None or intensity is not None:
            raise InputError("color= and intensity= go with an array; a file brings its own")
        else:
            cloud = scan if isinstance(scan, PointCloud) else io.read(Path(scan))

        scene, rows = to_scene(cloud, self.config.data.features, self.config.data.voxel_size)
        verdict = self.network.judge(scene)

        labels = np.full(len(cloud), NOT_PREDICTED, np.int32)
        confidence, scores = np.full((2, len(cloud)), np.nan, np.float32)
        labels[rows] = np.array(list(self.classes))[verdict.labels]
        confidence[rows], scores[rows] = verdict.confidence, verdict.scores[self.scorer]
        return Prediction(cloud, labels, confidence, scores, scores > self.threshold)

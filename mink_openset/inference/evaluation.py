"""One pass over labelled scenes: their metrics, and the thresholds that their known points give."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mink_openset import ranks
from mink_openset.data.scene import IGNORED, UNKNOWN
from mink_openset.data.split import Split
from mink_openset.documents import flatten, read_yaml
from mink_openset.inference.model import ADJUSTABLE, Model
from mink_openset.inference.network import Network, Verdict
from mink_openset.metrics.confusion import Confusion
from mink_openset.metrics.ranking import Ranking
from mink_openset.openset.calibration import calibrate
from mink_openset.progress import track

DATA_CHOICES = ("data.root", "data.card", "data.splits", "data.unknown")


class Evaluation:
    def __init__(self, network: Network, split: Split) -> None:
        self._config, scorers = network.config, network.method.scorers
        self._confusion = Confusion(network.classes)
        self._rankings = {name: Ranking() for name in scorers}
        # Kept apart, so that no unknown point has any say in a threshold.
        self._known = {name: Ranking() for name in scorers}

        def judge(index: int) -> Iterable[tuple[np.ndarray, Verdict]]:
            scenes = (tile() for tile in split.tiles(index))
            found = ((scene.labels, network.judge(scene)) for scene in scenes)
            return found if ranks.count() == 1 else list(found)

        # Every rank tallies all the scenes in their order, so the figures are a single process's.
        scans = track(ranks.share_out(judge, range(len(split))), "evaluating", total=len(split))
        for labels, verdict in chain.from_iterable(scans):
            self._confusion.add(labels, verdict.labels)
            counted, known, is_unknown = labels != IGNORED, labels >= 0, labels == UNKNOWN
            for name, scores in verdict.scores.items():
                self._rankings[name].add(scores[counted], is_unknown[counted])
                self._known[name].add(scores[known], is_unknown[known])

    def thresholds(self) -> dict[str, np.ndarray]:
        return {name: calibrate(ranking) for name, ranking in self._known.items()}

    def metrics(self, threshold: float) -> dict[str, Any]:
        """The contents of `metrics.json`: percentages, or None where one is undefined."""
        default = self._config.openset.default_scorer
        scorers = {name: asdict(ranking.detection()) for name, ranking in self._rankings.items()}
        scores, unknown, known = self._rankings[default].table()

        def flagged(counts: np.ndarray) -> float | None:
            total = counts.sum()
            return float(100 * counts[scores > threshold].sum() / total) if total else None

        return {
            "miou": self._confusion.miou(),
            "iou": dict(zip(self._config.data.task.known, self._confusion.iou(), strict=True)),
            **scorers[default],
            "scorer": default,
            "scorers": scorers,
            "threshold": threshold,
            "flagged": {"known": flagged(known), "unknown": flagged(unknown)},
            "points": {"known": int(known.sum()), "unknown": int(unknown.sum())},
        }


def evaluate_run(run: Path, split: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The metrics of a stored model. The data is where it was in training, unless changed."""
    recorded = run / "config.yaml"
    if "data.root" not in changes and recorded.is_file():
        changes = {"data.root": flatten(read_yaml(recorded)).get("data.root"), **changes}
    model = Model.load(run, changes, ADJUSTABLE + DATA_CHOICES)
    scenes = Split(model.config.data, split, model.config.tiles)
    return Evaluation(model.network, scenes).metrics(model.threshold)

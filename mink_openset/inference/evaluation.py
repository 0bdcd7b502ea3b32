"""One pass over labelled scenes: their metrics, and the thresholds that their known points give."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mink_openset import ranks
from mink_openset.data.card import Card
from mink_openset.data.objects.proposal import judging
from mink_openset.data.scene import IGNORED, UNKNOWN
from mink_openset.data.split import Split, scenes_in
from mink_openset.documents import read_yaml
from mink_openset.errors import InputError
from mink_openset.inference.model import ADJUSTABLE, Model
from mink_openset.inference.network import Network, Verdict
from mink_openset.inference.store import folder_of
from mink_openset.metrics.confusion import Confusion, mean, shows_old_classes
from mink_openset.metrics.places import Places
from mink_openset.metrics.ranking import Ranking
from mink_openset.metrics.tasks import task_of
from mink_openset.openset.calibration import calibrate
from mink_openset.openset.sampling import spread_sample
from mink_openset.progress import track

DATA_CHOICES = ("data.root", "data.card", "data.splits", "data.unknown")
CLASS_CAPACITY = 300_000


class Judged(NamedTuple):
    """A tile of a scan, and its mIoU over the classes that it holds."""

    scan: int
    tile: int
    miou: float
    unknown_points: int


class Evaluation:
    def __init__(self, network: Network, split: Split, sample: int | None = None) -> None:
        """With `sample`, only that many scans are judged, and one tile of each."""
        self.split, self._scorer = split, network.config.scorer
        self.task = task_of(split.card.whole)
        self.confusion, self.scenes = Confusion(network.classes), list[Judged]()
        self._new = len(network.config.learn.classes)
        scorers = [self._scorer] if sample else network.method.scorers
        # Kept apart, so that no unknown point has any say in a threshold.
        self._known, self._unknown = ({name: Ranking() for name in scorers} for _ in range(2))
        self._places, self._rate = Places(), network.config.openset.false_alarm_rate
        self._classes = {name: Ranking(CLASS_CAPACITY) for name in split.card.labels}

        def judge(scan: int) -> Iterable[tuple[int, int, np.ndarray, Verdict]]:
            tiles = split.tiles(scan)
            numbers = [len(tiles) // 2] if sample and tiles else range(len(tiles))
            scenes = ((number, tiles[number]()) for number in numbers)
            found = ((scan, n, scene.labels, network.judge(scene, scorers)) for n, scene in scenes)
            return found if ranks.count() == 1 else list(found)

        # Every rank tallies all the scenes in their order, so the figures are a single process's.
        scans: Sequence[int] = range(len(split))
        if sample:
            scans = spread_sample(len(split), sample).tolist()
        judged = ranks.share_out(judge, scans)
        judged = judged if sample else track(judged, "evaluating", total=len(scans))
        for scene in chain.from_iterable(judged):
            self._add(*scene)
        self.rankings = {name: self._known[name] + self._unknown[name] for name in scorers}

    def _add(self, scan: int, tile: int, labels: np.ndarray, verdict: Verdict) -> None:
        if self.split.card.whole:  # An object counts once.
            first = {name: values[:1] for name, values in verdict.scores.items()}
            labels, verdict = (
                labels[:1],
                Verdict(verdict.labels[:1], verdict.confidence[:1], first),
            )
        own = Confusion(self.confusion.counts.shape[1])
        own.add(labels, verdict.labels)
        self.confusion.counts += own.counts
        if held := [iou or 0 for iou, row in zip(own.iou(), own.counts, strict=False) if row.any()]:
            self.scenes.append(Judged(scan, tile, float(np.mean(held)), own.counts[-1].sum()))

        is_unknown = labels <= UNKNOWN
        for rankings, chosen in (self._known, labels >= 0), (self._unknown, is_unknown):
            rows = np.flatnonzero(chosen)
            for name, scores in verdict.scores.items():
                rankings[name].add(scores[rows], is_unknown[rows])
        rows, place = np.flatnonzero(labels != IGNORED), self.split.place(scan)
        self._places.add(place, verdict.scores[self._scorer][rows], is_unknown[rows])
        for name, label in self.split.card.labels.items():
            rows = np.flatnonzero(labels == label)
            self._classes[name].add(verdict.scores[self._scorer][rows], is_unknown[rows])

    def thresholds(self) -> dict[str, np.ndarray]:
        return {name: calibrate(ranking) for name, ranking in self._known.items()}

    def figures(self) -> dict[str, Any]:
        """Those that need no threshold: percentages, or None where one is undefined."""
        card, confusion = self.split.card, self.confusion
        scorers = {k: asdict(each.detection(card.positive)) for k, each in self.rankings.items()}
        ious, old = confusion.iou(), len(card.known) - self._new
        shown = shows_old_classes(confusion.counts[:old].sum(1)) and not self.split.guessed
        judged = shown or not self._new
        ious, recalls = (
            f if judged else [None] * old + f[old:] for f in (ious, confusion.recall())
        )
        groups = {
            "miou_old": mean(ious[:old]),
            "miou_new": mean(ious[old:]),
            "accuracy_old": confusion.accuracy(slice(old)) if judged else None,
            "accuracy_new": confusion.accuracy(slice(old, None)),
        }
        return {
            "task": self.task.name,
            "miou": mean(ious) if judged else None,
            "accuracy": confusion.accuracy() if judged else None,
            "class_accuracy": mean(recalls) if judged else None,
            **(groups if self._new else {}),
            "iou": dict(zip(card.known, ious, strict=True)),
            "accuracies": dict(zip(card.known, recalls, strict=True)),
            **scorers[self._scorer],
            "scorer": self._scorer,
            "scorers": scorers,
        }

    def metrics(self, threshold: float) -> dict[str, Any]:
        """The contents of `metrics.json`."""
        scores, unknown, known = self.rankings[self._scorer].table()
        kinds, above = {"known": known, "unknown": unknown}, scores > threshold
        return self.figures() | {
            "threshold": threshold,
            "flagged": {kind: _share(counts, above) for kind, counts in kinds.items()},
            "points": {kind: int(counts.sum()) for kind, counts in kinds.items()},
            "classes": {name: self._of_class(name, threshold) for name in self._classes},
            "confusion": self.confusion.counts.tolist(),
            "places": self._places.figures(self._rate),
        }

    def _of_class(self, name: str, threshold: float) -> dict[str, Any]:
        """An unknown class's AUROC is against all the known points."""
        ranking = self._classes[name]
        scores, unknown, known = ranking.table()
        return {
            "points": int(unknown.sum() + known.sum()),
            "flagged": _share(unknown + known, scores > threshold),
            "auroc": (ranking + self._known[self._scorer]).detection().auroc
            if unknown.any()
            else None,
        }


def _share(counts: np.ndarray, chosen: np.ndarray) -> float | None:
    return float(100 * counts[chosen].sum() / counts.sum()) if counts.any() else None


def recorded(run: Path, section: str) -> dict[str, Any]:
    """A part of the run's settings, with the folders that the model itself does not name."""
    file = folder_of(run) / "config.yaml"
    return read_yaml(file).get(section) or {} if file.is_file() else {}


def recorded_root(run: Path) -> str | None:
    """Where the data was in training."""
    return recorded(run, "data").get("root")


def open_run(run: Path, split: str, changes: Mapping[str, Any]) -> tuple[Model, Split]:
    """A stored model, and its data. That is where it was in training, unless changed."""
    root, lesson = recorded_root(run), recorded(run, "learn")
    model = Model.load(run, {"data.root": root, **changes}, ADJUSTABLE + DATA_CHOICES)
    data = model.config.data
    chosen = any(key.startswith(("data.splits", "data.card")) for key in changes)
    if data.card.whole and data.root and not chosen:
        # Only its lesson's card knows which of a new class's objects were trained on.
        if str(data.root) == lesson.get("root"):
            theirs = data.under(Card.parse(lesson["card"]), data.root)
            return model, Split(theirs, split, task=data.task)
        if data.card.layout == "folders" and str(data.root) != root and not scenes_in(data, split):
            data = data.under(judging(data.task, data.root, split), data.root)
    return model, Split(data, split, model.config.tiles)


def evaluate_run(run: Path, split: str, changes: Mapping[str, Any]) -> tuple[Model, Evaluation]:
    model, scenes = open_run(run, split, changes)
    evaluation = Evaluation(model.network, scenes)
    if not evaluation.confusion.counts.any():
        raise InputError(f"data.splits.{split}: has no point of a known or unknown class")
    return model, evaluation

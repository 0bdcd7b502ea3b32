"""The scenes that a run trains on and is judged by, and for `learn`, its teacher."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mink_openset import ranks
from mink_openset.config import Config
from mink_openset.data.scene import IGNORED, UNKNOWN, Scene
from mink_openset.data.split import Split
from mink_openset.errors import InputError
from mink_openset.incremental.learner import Learner, inherit
from mink_openset.incremental.part import Teacher
from mink_openset.incremental.spreading import Labeller, Spreading
from mink_openset.incremental.trust import trusted
from mink_openset.inference.evaluation import Evaluation
from mink_openset.inference.model import Model
from mink_openset.inference.network import Network
from mink_openset.inference.recalibration import FEWEST_OBJECTS
from mink_openset.metrics.confusion import shows_old_classes
from mink_openset.progress import say, track
from mink_openset.spool import Spool
from mink_openset.training.sampler import count_known, training_tiles

MEGABYTES = 500  # of pseudo-labels in memory
# A threshold is set on the points that the teacher vouches for. Any known ones among the others
# would be flagged on top of the rate that was asked for, so those must be few.
UNVOUCHED = 0.005


@dataclass(frozen=True)
class Course:
    """`calibration` has the known points that set the thresholds."""

    scenes: Split
    validation: Split
    calibration: Split
    learner: Learner | None = None

    @classmethod
    def of(cls, config: Config, network: Network) -> "Course":
        """For `learn`, the network becomes its teacher's copy."""
        own = config.learn.card
        data = config.data.under(own, config.learn.root) if own else config.data
        scenes = Split(data, "train", training_tiles(config), training=True, task=config.data.task)
        judged = "val" if "val" in data.task.splits or not config.learn.base else "train"
        validation = Split(data, judged, config.tiles, task=config.data.task)
        trained_on = {Path(name).resolve() for name in scenes.names if judged == "val"}
        if shared := [name for name in validation.names if Path(name).resolve() in trained_on]:
            raise InputError(f"{shared[0]}: is in both train and val; change data.splits")
        if not config.learn.base:
            count_known(validation)
            return cls(scenes, validation, validation)

        old, counts = network.classes - len(config.learn.classes), _counts(scenes)
        for name, points in zip(config.learn.classes, counts[old:], strict=True):
            if not points:
                raise InputError(
                    f"{data.root or 'train'}: no training point is labelled '{name}'; label some, "
                    "or check the class's code and data.splits.train"
                )
        labelled = shows_old_classes(_counts(validation)[:old])
        if judged == "train":
            say(
                "note: with no scan to spare, the threshold and the figures come from the training "
                "scans, and flatter the model; `calibrate` it on others"
            )
        learner = Learner(config.learn, _teacher(config, network), network)
        first = 0 if config.learn.old_labels else old
        if data.task.whole:  # An object's folder is its true label.
            return cls(Relabelled(scenes, first, learner.labels), validation, validation, learner)

        def vouched(scene: Scene) -> np.ndarray:
            guesses = trusted(learner.teacher, scene, UNVOUCHED)
            return np.where(scene.labels >= 0, scene.labels, guesses)

        teach: Labeller = learner.labels
        vouch: Labeller = vouched
        if not config.learn.complete:
            spreading = Spreading(learner.teacher, scenes)
            teach, vouch = spreading.after(teach, UNKNOWN), spreading.after(vouch, IGNORED)
        whole = config.tiles.model_copy(update={"margin": 0})
        calibration = Relabelled(Split(data, judged, whole, task=config.data.task), first, vouch)
        # Without the old classes' points, nothing would count against a new class.
        validation = validation if labelled else calibration
        return cls(Relabelled(scenes, first, teach), validation, calibration, learner)

    def thresholds(self, known: Evaluation) -> dict[str, np.ndarray]:
        """Set on `calibration`. A few objects are too few to lower a teacher's."""
        tables, count = known.thresholds(), known.confusion.counts[:-1].sum()
        if not self.scenes.card.whole or count >= FEWEST_OBJECTS:
            return tables
        say(
            f"note: too few objects ({count}) validate for the threshold to keep to its rate; "
            f"`calibrate` it on {FEWEST_OBJECTS} or more"
        )
        least = self.learner.teacher.tables if self.learner else tables
        return {name: np.maximum(own, least[name]) for name, own in tables.items()}


def _counts(split: Split) -> np.ndarray:
    return count_known(split, allow_none=True)[1].sum(0)


def _teacher(config: Config, student: Network) -> Teacher:
    assert config.learn.base
    machine = {"device": config.device, "engine": config.engine, "precision": config.precision}
    model = Model.load(config.learn.base, machine)
    network = model.network.eval()
    old, new = list(network.config.data.task.known), config.learn.classes
    if [*old, *new] != list(config.data.task.known):
        raise InputError(f"{config.learn.base}: knows other classes than it did; check learn.base")
    inherit(student, network, len(old), len(new))
    return Teacher(network, network.method.sharpest, model.tables)


class Relabelled(Split):
    """A split whose labels below `first` are hidden, and then made anew, once, for each tile."""

    def __init__(self, split: Split, first: int, label: Labeller) -> None:
        vars(self).update(vars(split))
        self.truth, self.guessed, spool = split, True, Spool(MEGABYTES)

        def relabel(index: int) -> list[np.ndarray]:
            scenes = (tile() for tile in split.tiles(index))
            blind = (
                replace(s, labels=np.where(s.labels >= first, s.labels, IGNORED)) for s in scenes
            )
            return [label(scene) if len(scene) else scene.labels for scene in blind]

        found = track(ranks.share_out(relabel, range(len(split))), "labelling", total=len(split))
        self._made = [list(map(spool.put, tiles)) for tiles in found]

    def tiles(self, index: int) -> Sequence[Callable[[], Scene]]:
        pairs = zip(self.truth.tiles(index), self._made[index], strict=True)
        return [partial(_with_labels, tile, labels) for tile, labels in pairs]

    def known_points(self, index: int) -> list[np.ndarray]:
        found = (labels() for labels in self._made[index])
        return [np.bincount(own[own >= 0], minlength=len(self.card.known)) for own in found]


def _with_labels(tile: Callable[[], Scene], labels: Callable[[], np.ndarray]) -> Scene:
    return replace(tile(), labels=labels())

"""A student, its teacher, and the parts of a method."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mink_openset.data.batch import Batch
from mink_openset.data.scene import IGNORED, Scene
from mink_openset.incremental import PARTS, LearnSettings
from mink_openset.incremental.part import Network, Teacher
from mink_openset.incremental.trust import Trust
from mink_openset.models.backbone import Level, Output

# The chance that a new class's point has its label, in a spinning sensor's scans where not all do.
# Its far objects are too sparse for labels to spread to. Elsewhere, this would cost precision.
LABELLED = 0.5


@torch.no_grad()
def inherit(student: nn.Module, teacher: nn.Module, old: int, new: int) -> None:
    """Copies the weights. The new outputs come after the old classes', and before any extra."""
    state, outputs = teacher.state_dict(), dict(student.named_parameters())
    for name, ours in student.state_dict().items():
        if name in outputs and ours.shape != (theirs := state[name]).shape:
            ours[..., :old], ours[..., old + new :] = theirs[..., :old], theirs[..., old:]
            state[name] = ours
        elif name.endswith(".means"):  # of each class's features, which are measured anew
            state[name] = ours
    student.load_state_dict(state)


def rest_loss(logits: Level, rest: Tensor, old: int, classes: int) -> Tensor:
    """Σ -log(1 - p(any new class)) over those points."""
    z = logits.features.T.contiguous()
    counts = torch.bincount(logits.index, rest.float(), z.shape[1])
    return counts @ (z.logsumexp(0) - torch.cat([z[:old], z[classes:]]).logsumexp(0))


def as_labelled(logits: Level, old: int, classes: int, share: float) -> Level:
    """The logits of the labels, if a new class's point has its own by that chance alone, and is
    otherwise taken for an old class (Elkan and Noto, KDD 2008). Then the points that were missed
    are expected, and do not teach against their class."""
    z = logits.features.T.contiguous()
    odds = z[old:classes].logsumexp(0) - torch.cat([z[:old], z[classes:]]).logsumexp(0)
    shift = math.log(share) - F.softplus(odds + math.log1p(-share))
    return replace(logits, features=torch.cat([z[:old], z[old:classes] + shift, z[classes:]]).T)


class Learner:
    def __init__(self, settings: LearnSettings, teacher: Teacher, student: Network) -> None:
        self.teacher, self._student = teacher, student
        self._missed = not settings.complete and teacher.data.sensor == "spinning"
        self._parts = [
            PARTS[name](settings, teacher, student) for name in settings.method.split("+")
        ]
        labellers = [part for part in self._parts if part.labels_old]
        # A method with no pseudo-labels still has its crops and its unknown score go by them.
        self._labeller = labellers[0] if labellers else Trust(settings, teacher, student)
        self._first = 0 if labellers or settings.old_labels else teacher.network.classes

    def labels(self, scene: Scene) -> np.ndarray:
        """A true label always stands. An object without one would be old data, and is left out."""
        if self._student.backbone.intake.whole:
            return scene.labels
        return np.where(scene.labels >= 0, scene.labels, self._labeller.pseudo_labels(scene))

    def begin(self, batches: Iterable[Batch]) -> None:
        for part in self._parts:
            part.begin(batches)

    def before_step(self) -> None:
        """A classifier's norms keep their statistics, which the new classes alone would skew."""
        if (backbone := self._student.backbone).intake.whole:
            backbone.eval().head.drop.train()
        for part in self._parts:
            part.before_step()

    def logits(self, output: Output) -> Level:
        """Those that the labels are held against."""
        if not self._missed:
            return output.logits
        old, classes = self.teacher.network.classes, self._student.classes
        return as_labelled(output.logits, old, classes, LABELLED)

    def targets(self, labels: Tensor) -> Tensor:
        return labels.masked_fill((labels >= 0) & (labels < self._first), IGNORED)

    def losses(
        self,
        segmentation: dict[str, Tensor],
        logits: Level,
        labels: Tensor,
        output: Output,
        batch: Batch,
    ) -> dict[str, Tensor]:
        """Those losses and the parts'. Cross-entropy shares its mean with unlabelled points."""
        old, classes, taught = self.teacher.network.classes, self._student.classes, output
        real = torch.from_numpy(batch.points.labels < classes).to(labels.device)
        rest, labelled = (labels == IGNORED) & real, (labels >= 0).sum()
        points = (labelled + rest.sum()).clamp(min=1)
        losses = segmentation | {
            "cross_entropy": segmentation["cross_entropy"] * labelled / points,
            "rest": rest_loss(logits, rest, old, classes) / points,
        }
        if any(part.watches for part in self._parts):
            with torch.no_grad():
                taught = self.teacher.network(batch)
        for part in self._parts:
            losses |= part.losses(output, taught, batch)
        return losses

    def after_step(self) -> None:
        for part in self._parts:
            part.after_step()

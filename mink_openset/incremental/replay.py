"""Our own way for a classifier: the old classes are rehearsed from its memory of their features."""

import torch
from torch import Tensor
from torch.nn import functional as F

from mink_openset.data.batch import Batch
from mink_openset.incremental.part import Network, Part, PartSettings, Teacher
from mink_openset.models.backbone import Output

REHEARSED = 256  # objects in a step


class Replay(Part):
    """Only the head learns, so the summaries that the teacher remembers stay true."""

    def __init__(self, settings: PartSettings, teacher: Teacher, student: Network) -> None:
        super().__init__(settings, teacher, student)
        for name, parameter in student.backbone.named_parameters():
            parameter.requires_grad &= name.startswith(("head.", "final."))
        memory = teacher.network.method.get_submodule("memory")
        self._summaries, self._labels = map(memory.get_buffer, ("summaries", "labels"))
        self._odds = 1 / self._labels[:, 0].bincount()[self._labels[:, 0]]

    def before_step(self) -> None:
        """The method's norms keep their statistics too. A margin is off, as in rehearsal."""
        self.student.method.eval()

    def losses(self, output: Output, taught: Output, batch: Batch) -> dict[str, Tensor]:
        head, old = self.student.backbone.head, self.teacher.network.classes
        rows = torch.multinomial(self._odds, REHEARSED, replacement=True)
        logits = self.student.method.classify(head.drop(head(self._summaries[rows].float())[-1]))
        share = old / (self.student.classes - old)  # So that every class weighs the same.
        return {
            "replay": self.settings.weight * share * F.cross_entropy(logits, self._labels[rows, 0])
        }

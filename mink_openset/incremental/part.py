"""Where a way of learning new classes plugs into training."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from mink_openset.data.batch import Batch
from mink_openset.data.card import Card
from mink_openset.data.scene import Scene
from mink_openset.data.settings import DataSettings
from mink_openset.models.backbone import Backbone, Output
from mink_openset.openset.calibration import threshold_at
from mink_openset.openset.method import Method
from mink_openset.settings import AbsolutePath, Settings, Several


class Network(Protocol):
    classes: int
    backbone: Backbone
    method: Method

    def batch(self, scenes: Sequence[Scene]) -> Batch: ...

    def look(
        self, scene: Scene, scorers: Sequence[str], features: bool = False
    ) -> tuple[Output, dict[str, Tensor]]: ...

    def __call__(self, batch: Batch) -> Output: ...


@dataclass(frozen=True)
class Teacher:
    """The frozen base model, the score that it is doubted by, and its stored thresholds."""

    network: Network
    scorer: str
    tables: Mapping[str, np.ndarray]

    @property
    def data(self) -> DataSettings:
        return self.network.method.data

    def threshold(self, rate: float) -> float:
        """The score that this share of its known validation points lie above."""
        return threshold_at(self.tables[self.scorer], rate)


class PartSettings(Settings):
    """`base` is the run that learns `classes`. `card` and `root` are the scenes', where those are
    not as `data` has them."""

    base: AbsolutePath | None = None
    classes: Several[str] = []
    card: Card | None = None
    root: AbsolutePath | None = None
    old_labels: bool = False
    complete: bool = True
    weight: NonNegativeFloat = 1.0
    neighbours: PositiveInt = 12
    anchors: Literal["farthest", "random"] = "farthest"
    tau: NonNegativeFloat = 0.1


class Part:
    """Fine-tuning, which every other part adds to. The hooks come in this order.

    Attributes:
        labels_old: whether its pseudo-labels are trained on. Without such a part, a point that has
            no label is only trained to be of no new class.
        watches: whether `losses` needs the teacher's output on each batch.
    """

    labels_old: ClassVar[bool] = False
    watches = False

    def __init__(self, settings: PartSettings, teacher: Teacher, student: Network) -> None:
        self.settings, self.teacher, self.student = settings, teacher, student

    def pseudo_labels(self, scene: Scene) -> np.ndarray:
        """For a whole tile: an old class, IGNORED for any but a new one, or UNKNOWN for no loss."""
        raise NotImplementedError

    def begin(self, batches: Iterable[Batch]) -> None:
        """Called while the student still is the teacher's copy."""

    def before_step(self) -> None:
        return

    def losses(self, output: Output, taught: Output, batch: Batch) -> dict[str, Tensor]:
        return {}

    def after_step(self) -> None:
        return

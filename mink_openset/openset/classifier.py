"""What a classifier's methods share: a memory of the training objects' features."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mink_openset.data.batch import Batch
from mink_openset.data.settings import DataSettings
from mink_openset.models.backbone import Backbone, Output
from mink_openset.openset.method import Method, MethodSettings
from mink_openset.openset.scorers import Evidence, Scorer


class Memory(nn.Module):
    """A row for each object, and none of its points.

    Attributes:
        summaries: what the head is given.
        last: what the head makes of that, at unit length.
        labels: (objects, 1).
    """

    summaries: Tensor
    last: Tensor
    labels: Tensor

    def __init__(self, summary: int, last: int) -> None:
        super().__init__()
        self.register_buffer("summaries", torch.zeros(0, summary, dtype=torch.bfloat16))
        self.register_buffer("last", torch.zeros(0, last))
        self.register_buffer("labels", torch.zeros(0, 1, dtype=torch.long))

    def renew(self, summaries: Tensor, labels: Tensor) -> None:
        """A class keeps what it had, unless it has as many objects among those."""
        had, classes = self.labels[:, 0], int(torch.cat([self.labels[:, 0], labels]).max()) + 1
        renewed = labels.bincount(minlength=classes) >= had.bincount(minlength=classes)
        kept, taken = ~renewed[had], renewed[labels]
        self.summaries = torch.cat([self.summaries[kept], summaries[taken].bfloat16()])
        self.labels = torch.cat([self.labels[kept], labels[taken, None]])

    def _load_from_state_dict(self, state: Mapping[str, Tensor], prefix: str, *rest: Any) -> None:
        for name, own in list(self.named_buffers()):
            setattr(self, name, own.new_empty(state[prefix + name].shape))
        super()._load_from_state_dict(state, prefix, *rest)


class Classifier(Method):
    """Closed-set training of a classifier, which its other methods extend."""

    scorers = (*Method.scorers, "nearest")

    def __init__(self, settings: MethodSettings, data: DataSettings, backbone: Backbone) -> None:
        super().__init__(settings, data, backbone)
        self.head = backbone.head.forward
        self.memory = Memory(backbone.head.inputs, backbone.decoder_widths[-1])

    def fit(self, passes: Iterable[tuple[Output, Batch]]) -> None:
        found = [(output.encoder[-1].features, labels_of(batch)) for output, batch in passes]
        summaries, labels = map(torch.cat, zip(*found, strict=True))
        self.memory.renew(summaries, labels.to(summaries.device))
        features = self.head(self.memory.summaries.float())
        self.statistics.fit(features, self.memory.labels[:, 0])
        self.memory.last = F.normalize(features[-1])

    def own_scorers(self) -> dict[str, Scorer]:
        return super().own_scorers() | {"nearest": self._nearest}

    def _nearest(self, e: Evidence) -> Tensor:
        """Sun et al., ICML 2022: the distance to the nearest training object's last features."""
        return e.at_points(torch.cdist(F.normalize(e.features), self.memory.last).amin(1))


def labels_of(batch: Batch) -> Tensor:
    """Of each object's first point."""
    return torch.from_numpy(batch.points.labels[np.cumsum([0, *batch.sizes[:-1]])]).long()

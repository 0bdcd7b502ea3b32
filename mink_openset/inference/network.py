"""The backbone and the open-set method that a config describes."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from mink_openset.config import Config
from mink_openset.data.batch import Batch
from mink_openset.data.features import input_width
from mink_openset.data.scene import Scene
from mink_openset.data.voxels import select_voxelizer
from mink_openset.errors import InputError
from mink_openset.models import BACKBONES
from mink_openset.models.backbone import Output
from mink_openset.openset import METHODS
from mink_openset.sparse.select import select_device, select_engine, select_precision

# A pass takes all the cores, and where Numba finds no OpenMP, two at once would abort the process.
_one_at_a_time = threading.Lock()

# The square's turns and mirrors. They keep the voxels' faces, so tiles still agree with each other.
SYMMETRIES = [
    np.diag(np.array([x, y, 1], np.float32))[axes]
    for axes in ([0, 1, 2], [1, 0, 2])
    for x, y in ((1, 1), (-1, -1), (-1, 1), (1, -1))
]


@dataclass(frozen=True)
class Verdict:
    """For each point of a scene: its known class's position and probability, and its scores."""

    labels: np.ndarray
    confidence: np.ndarray
    scores: dict[str, np.ndarray]


class Network(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.device = select_device(config.device)
        self.precision = select_precision(config.precision, config.engine, self.device)
        self.engine = select_engine(config.engine, self.device, self.precision)
        self.voxelizer = select_voxelizer(config.engine, self.device)
        self.classes = len(config.data.task.known)

        method = METHODS[config.openset.method]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            self.backbone = BACKBONES[config.model.backbone](
                input_width(config.data.features), self.classes + method.extra_logits
            )
            self.method = method(config.openset, config.data, self.backbone)
        self.to(self.device)

    def batch(self, scenes: Sequence[Scene]) -> Batch:
        data = self.config.data
        return Batch.of(scenes, data.features, data.voxel_size, self.voxelizer)

    def forward(self, batch: Batch) -> Output:
        output = self.backbone(batch, self.engine)
        return replace(output, logits=replace(output.logits, features=self.method.logits(output)))

    @torch.inference_mode()
    def judge(self, scene: Scene, scorers: Sequence[str] = ()) -> Verdict:
        """With those scores, or else the default one. Both are means over `tta` views."""
        scorers = scorers or [self.config.openset.default_scorer]
        if not len(scene):
            nothing = np.empty(0, np.float32)
            return Verdict(np.empty(0, int), nothing, dict.fromkeys(scorers, nothing))
        views = SYMMETRIES[: self.config.tta]
        output, scores = self.look(scene, scorers)
        # Classes first, because torch's softmax is slow along a short last axis.
        chances, rows = output.logits.features.T[: self.classes].softmax(0), output.logits.index
        for view in views[1:]:
            output, more = self.look(replace(scene, xyz=scene.xyz @ view), scorers)
            turned = output.logits.features.T[: self.classes].softmax(0)
            chances = chances[:, rows] + turned[:, output.logits.index]
            rows, scores = torch.arange(len(scene)).to(rows), {k: scores[k] + more[k] for k in more}
        confidence, labels = chances.max(0)
        return Verdict(
            labels=labels.index_select(0, rows).cpu().numpy(),
            confidence=(confidence / len(views)).index_select(0, rows).cpu().numpy(),
            scores={name: (total / len(views)).cpu().numpy() for name, total in scores.items()},
        )

    @torch.inference_mode()
    def look(self, scene: Scene, scorers: Sequence[str]) -> tuple[Output, dict[str, Tensor]]:
        """One pass over a scene that has points, and those scores of each."""
        if self.training:
            self.eval()
        with _one_at_a_time:
            output = self(batch := self.batch([scene]))
            if not output.logits.features.isfinite().all():
                raise InputError(
                    "train.learning_rate: the model has diverged; train with a lower one"
                )
            return output, self.method.scores(output, batch, scorers)

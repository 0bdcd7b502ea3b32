"""Where an open-set method plugs into training and prediction."""

from typing import ClassVar

import numpy as np
from torch import Tensor, nn

from mink_openset.data.batch import Batch
from mink_openset.data.scene import Scene
from mink_openset.models.backbone import Backbone, Output
from mink_openset.openset.scorers import SCORERS
from mink_openset.openset.upe import EstimatorSettings
from mink_openset.openset.ups import UnknownPointSimulator
from mink_openset.settings import Settings


class MethodSettings(Settings):
    ups: UnknownPointSimulator = UnknownPointSimulator()
    upe: EstimatorSettings = EstimatorSettings()


class Method(nn.Module):
    """Closed-set training, which every other method extends."""

    extra_logits: ClassVar[int] = 0
    scorers: ClassVar[tuple[str, ...]] = tuple(SCORERS)  # The first is the default.

    def __init__(self, settings: MethodSettings, backbone: Backbone, classes: int) -> None:
        super().__init__()
        self.settings, self.classes = settings, classes

    def simulate(self, scene: Scene, rng: np.random.Generator) -> Scene:
        """Alters a training scene, before it is voxelized."""
        return scene

    def losses(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        """Weighted terms that join the segmentation loss."""
        return {}

    def scores(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        """Each of `scorers`, for every point."""
        known = output.logits.features[:, : self.classes]
        return {name: output.logits.to_points(score(known)) for name, score in SCORERS.items()}

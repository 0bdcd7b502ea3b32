"""PointCaM (Hong, Qiu et al.): UPS makes unknown points, and UPE learns to find them."""

import numpy as np
import torch
from torch import Tensor

from mink_openset.data.batch import Batch
from mink_openset.data.scene import Scene
from mink_openset.models.backbone import Backbone, Output
from mink_openset.openset.method import Method, MethodSettings
from mink_openset.openset.upe import UnknownPointEstimator


class PointCaM(Method):
    """Loss = segmentation over C + 1 classes + α · MSE(score, 1 if simulated else 0)."""

    extra_logits = 1
    scorers = ("upe", *Method.scorers)

    def __init__(self, settings: MethodSettings, backbone: Backbone, classes: int) -> None:
        super().__init__(settings, backbone, classes)
        self._on_decoder = settings.upe.levels == "decoder"
        widths = backbone.decoder_widths if self._on_decoder else backbone.encoder_widths
        self.upe = UnknownPointEstimator(widths, settings.upe.psi)

    def simulate(self, scene: Scene, rng: np.random.Generator) -> Scene:
        return self.settings.ups(scene, self.classes, rng)

    def losses(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        score = self._estimate(output, batch)
        labels = torch.from_numpy(batch.points.labels).to(score.device)
        counted = labels >= 0
        errors = (score - (labels == self.classes).float()).square() * counted
        return {"upe": self.settings.upe.alpha * errors.sum() / counted.sum().clamp(min=1)}

    def scores(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        return {"upe": self._estimate(output, batch), **super().scores(output, batch)}

    def _estimate(self, output: Output, batch: Batch) -> Tensor:
        levels = output.decoder if self._on_decoder else output.encoder
        return self.upe(levels, torch.from_numpy(batch.points.xyz).to(levels[0].features.device))

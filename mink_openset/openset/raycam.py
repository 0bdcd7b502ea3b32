"""RayCaM: PointCaM's shape, with unknown objects that stand in the scan as real ones do."""

import numpy as np
import torch
from torch import Tensor

from mink_openset.data.scene import Scene
from mink_openset.data.settings import DataSettings
from mink_openset.models.backbone import Backbone
from mink_openset.openset.method import MethodSettings
from mink_openset.openset.pointcam import PointCaM
from mink_openset.openset.scorers import Evidence, log_odds, mahalanobis
from mink_openset.openset.smoothing import smoothed

DISTANCE = 2  # the weight of the logarithm of Mahalanobis's


class RayCaM(PointCaM):
    """It trains as PointCaM does, on other simulated points. Its score is the mean of two log-odds,
    the extra class's and UPE's, plus the features' distance from the known classes, smoothed."""

    scorers = ("raycam", *PointCaM.scorers)

    def __init__(self, settings: MethodSettings, data: DataSettings, backbone: Backbone) -> None:
        # Ψ runs on every point, and would cost as much as all the rest of the score.
        upe = settings.upe.model_copy(update={"psi": False})
        super().__init__(settings.model_copy(update={"upe": upe}), data, backbone)

    def crop(self, scene: Scene, rows: np.ndarray, rng: np.random.Generator) -> Scene:
        data = self.data
        return self.settings.objects(scene, rows, self.classes, data.sensor, data.grain, rng)

    def simulate(self, scene: Scene, rng: np.random.Generator) -> Scene:
        return scene

    def score(self, name: str, evidence: Evidence) -> Tensor:
        if name != "raycam":
            return super().score(name, evidence)
        odds = (log_odds(evidence) + torch.logit(super().score("upe", evidence), 1e-6)) / 2
        score = odds + DISTANCE * mahalanobis(evidence).log1p()
        return smoothed(score, evidence.batch.voxels)

"""The base model of Yang, Hayat et al. (CVPR 2023), with one more output for all the rest."""

from dataclasses import replace

import numpy as np

from mink_openset.data.scene import IGNORED, Scene
from mink_openset.openset.method import Method
from mink_openset.openset.scorers import Scorer, log_odds


class Background(Method):
    """Every point without a label is background. With `data.keep_unknown` the held-out ones are
    too, so it is no fair way to find those."""

    extra_logits = 1
    scorers = ("background", *Method.scorers)

    def simulate(self, scene: Scene, rng: np.random.Generator) -> Scene:
        return replace(scene, labels=np.where(scene.labels == IGNORED, self.classes, scene.labels))

    def own_scorers(self) -> dict[str, Scorer]:
        return {"background": log_odds}

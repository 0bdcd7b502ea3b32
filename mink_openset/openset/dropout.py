"""MC-Dropout (Gal and Ghahramani, ICML 2016), in the last layer."""

import numpy as np
import torch
from torch import Tensor

from mink_openset.models.backbone import Output
from mink_openset.openset.method import Method
from mink_openset.openset.scorers import Evidence

PASSES = 5


class McDropout(Method):
    """The score is the entropy of the mean of five passes, each without half of the features."""

    scorers = ("mcdropout", *Method.scorers)

    def logits(self, output: Output) -> Tensor:
        if not self.training:
            return output.logits.features
        features = output.decoder[-1].features.float()
        # The seed comes from the batch, so that a resumed run drops the same features.
        return self.classify(dropped(features, seed=int(output.logits.index.sum())))

    def score(self, name: str, evidence: Evidence) -> Tensor:
        if name != "mcdropout":
            return super().score(name, evidence)
        passes = [self.classify(dropped(evidence.features, seed)).T for seed in range(PASSES)]
        mean = torch.stack(passes).double().softmax(1).mean(0)
        return evidence.at_points(torch.special.entr(mean).sum(0))


def dropped(features: Tensor, seed: int) -> Tensor:
    kept = np.random.default_rng(seed).integers(2, size=features.shape, dtype=bool)
    return 2 * features * torch.from_numpy(kept).to(features.device)

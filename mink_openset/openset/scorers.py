"""Scores that need no training of their own. Higher always means more unknown.

Each takes the evidence of one pass, and returns a score for every point.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from mink_openset.data.batch import Batch
from mink_openset.models.backbone import Output
from mink_openset.openset.statistics import Statistics

TEMPERATURE = 1000


@dataclass(frozen=True)
class Evidence:
    """What one pass gives.

    Attributes:
        classify: the method's way from the last features to the logits.
        scorers: the method's, by name. `evidence[name]` computes each once.
    """

    batch: Batch
    output: Output
    classes: int
    classify: Callable[[Tensor], Tensor]
    statistics: Statistics
    scorers: Mapping[str, "Scorer"] = field(default_factory=dict)
    _scores: dict[str, Tensor] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._scores:
            self._scores[name] = self.scorers[name](self)
        return self._scores[name]

    @cached_property
    def z(self) -> Tensor:
        """(known classes, rows) logits. Torch is slow along a short last axis."""
        return self.output.logits.features.T[: self.classes].contiguous()

    @cached_property
    def features(self) -> Tensor:
        """(rows, channels) the last ones."""
        return self.output.decoder[-1].features.float()

    def at_points(self, scores: Tensor) -> Tensor:
        return self.output.logits.to_points(scores.float())


def msp(e: Evidence) -> Tensor:
    """Maximum softmax probability (Hendrycks and Gimpel, ICLR 2017): 1 - max softmax(z)."""
    # The other classes are summed, because 1 - p would round all confident points to zero.
    top, best = e.z.max(0, keepdim=True)
    others = (e.z - top).exp().scatter(0, best, 0).sum(0)
    return e.at_points(others / (1 + others))


def max_logit(e: Evidence) -> Tensor:
    """MaxLogit (Hendrycks et al., ICML 2022): -max z."""
    return e.at_points(-e.z.amax(0))


def energy(e: Evidence) -> Tensor:
    """Liu et al., NeurIPS 2020: -logsumexp z."""
    return e.at_points(-e.z.logsumexp(0))


def entropy(e: Evidence) -> Tensor:
    """H(softmax z), in nats."""
    return e.at_points(torch.special.entr(e.z.double().softmax(0)).sum(0))


def odin(e: Evidence) -> Tensor:
    """ODIN (Liang et al., ICLR 2018): 1 - max softmax(z / 1000), without its step on the input,
    which voxels have no gradient for. 1 - 1/C is taken off, or float32 would round it to ties."""
    return e.at_points(1 / e.classes - (e.z.double() / TEMPERATURE).softmax(0).amax(0))


def gradnorm(e: Evidence) -> Tensor:
    """GradNorm (Huang et al., NeurIPS 2021): -‖f‖₁ · Σ |softmax(z) - 1/C|."""
    return e.at_points(-e.features.abs().sum(1) * (e.z.softmax(0) - 1 / e.classes).abs().sum(0))


def react(e: Evidence) -> Tensor:
    """ReAct (Sun et al., NeurIPS 2021): energy, with f clipped at its training 90th percentile."""
    z = e.classify(e.features.minimum(e.statistics.clip)).T[: e.classes]
    return e.at_points(-z.logsumexp(0))


def mahalanobis(e: Evidence) -> Tensor:
    """Lee et al., NeurIPS 2018: the least squared distance to a class's mean, summed over the
    decoder's levels."""
    levels = zip(e.statistics.levels, e.output.decoder, strict=True)
    return torch.stack([at.to_points(gaussians(at.features)) for gaussians, at in levels]).sum(0)


def log_odds(e: Evidence) -> Tensor:
    """Of the extra class, for a method that trains one."""
    return e.at_points(e.output.logits.features[:, e.classes] - e.z.logsumexp(0))


Scorer = Callable[[Evidence], Tensor]
SCORERS: dict[str, Scorer] = {
    "maxlogit": max_logit,
    "msp": msp,
    "energy": energy,
    "entropy": entropy,
    "odin": odin,
    "gradnorm": gradnorm,
    "react": react,
    "mahalanobis": mahalanobis,
}

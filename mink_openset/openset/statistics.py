"""What the known classes' features are like, measured on training scenes once training ends."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SHRINKAGE = 1e-3  # of the mean variance, so that a dead channel does not blow up


class Gaussians(nn.Module):
    """One for each class, with a shared covariance, over features of unit length."""

    whitening: Tensor
    means: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("whitening", torch.eye(width))
        self.register_buffer("means", torch.zeros(classes, width))

    def fit(self, features: Tensor, labels: Tensor) -> None:
        x = F.normalize(features.double())
        members = F.one_hot(labels, len(self.means)).double()
        counts = members.sum(0)[:, None]
        means = members.T @ x / counts.clamp(min=1)
        means = torch.where(counts > 0, means, means[counts.argmax()])
        variances, axes = torch.linalg.eigh((x - means[labels]).T.cov(correction=0))
        whitening = axes * (variances + SHRINKAGE * variances.mean() + 1e-12).rsqrt()
        self.whitening.copy_(whitening)
        self.means.copy_(means @ whitening)

    def forward(self, features: Tensor) -> Tensor:
        """The least squared Mahalanobis distance to a class's mean."""
        return self.distances(features).amin(0).clamp(min=0)

    def distances(self, features: Tensor) -> Tensor:
        """(classes, rows), squared."""
        x = F.normalize(features.float()) @ self.whitening
        across = torch.addmm(self.means.square().sum(1, keepdim=True), self.means, x.T, alpha=-2)
        return across.add_(x.square().sum(1))


class Statistics(nn.Module):
    """Attributes:
    levels: the Gaussians of each decoder level.
    clip: the 90th percentile of the last features.
    """

    clip: Tensor

    def __init__(self, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        self.levels = nn.ModuleList(Gaussians(width, classes) for width in widths)
        self.register_buffer("clip", torch.zeros(1))

    def fit(self, features: Sequence[Tensor], labels: Tensor) -> None:
        """Each level's features, with a row for each of those points of known classes."""
        for gaussians, level in zip(self.levels.children(), features, strict=True):
            assert isinstance(gaussians, Gaussians)
            gaussians.fit(level, labels)
        last = features[-1].float().flatten()
        self.clip.copy_(last.kthvalue(max(round(0.9 * len(last)), 1)).values)

"""What the known classes' features are like, measured on training scenes once training ends."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SHRINKAGE = 1e-3  # of the mean variance, so that a dead channel does not blow up
ROWS = 2048  # at once, which stay in the cache


class Gaussians(nn.Module):
    """One for each class, with a shared covariance, over features of unit length."""

    whitening: Tensor
    means: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("whitening", torch.eye(width))
        self.register_buffer("means", torch.zeros(classes, width))

    def fit(self, features: Tensor, labels: Tensor) -> None:
        sums, products = (torch.zeros_like(b).double() for b in (self.means, self.whitening))
        for rows, own in zip(features.split(ROWS), labels.split(ROWS), strict=True):
            x = F.normalize(rows.double())
            sums.index_add_(0, own, x)
            products.addmm_(x.T, x)
        counts = torch.bincount(labels, minlength=len(sums))[:, None]
        means = sums / counts.clamp(min=1)
        variances, axes = torch.linalg.eigh((products - means.T @ sums) / len(labels))
        means = torch.where(counts > 0, means, means[counts.argmax()])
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

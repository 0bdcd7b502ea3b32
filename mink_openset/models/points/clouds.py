"""Clouds of one size, and their neighbourhoods on any device.

Rows count through all the clouds of a batch, but no search leaves its own cloud. Searches in space
run on the CPU's tree, since they need no gradient.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mink_openset.data import neighbours
from mink_openset.models.backbone import Level

MATRIX = {"cpu": 2**20, "cuda": 2**27}  # the most distances between features that are held at once


@dataclass(frozen=True)
class Clouds:
    """Attributes:
    xyz: (B, n, 3) float32, in units of a block's width or of an object's radius.
    features: (B, n, C).
    index: the row that stands for each point of the batch.
    penalty: what the layers so far add to the loss.
    """

    xyz: Tensor
    features: Tensor
    index: Tensor
    penalty: Tensor | None = None

    @property
    def level(self) -> Level:
        return Level(self.features.flatten(0, 1), self.index)

    def having(self, features: Tensor) -> "Clouds":
        return replace(self, features=features)

    def at(self, centres: Tensor, features: Tensor) -> "Clouds":
        """Fewer rows, each of which stands for the points that are nearest to it."""
        if centres is self.xyz:
            return self.having(features)
        index = nearest(centres, self.xyz, 1).flatten()[self.index]
        return replace(self, xyz=centres, features=features, index=index)


def gather(values: Tensor, rows: Tensor) -> Tensor:
    """(*rows.shape, C) out of (B, n, C)."""
    return values.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)


def thinned(xyz: Tensor, ratio: float) -> Tensor:
    """One position in `ratio`, by farthest-point sampling."""
    count = max(round(xyz.shape[1] / ratio), 1)
    return gather(xyz, _each(partial(neighbours.farthest, count=count), xyz))


def nearest(xyz: Tensor, centres: Tensor, k: int) -> Tensor:
    """(B, centres, k) rows, or fewer if the clouds have no more."""
    return _each(partial(neighbours.k_nearest, k=min(k, xyz.shape[1])), xyz, centres)


def in_ball(xyz: Tensor, centres: Tensor, k: int, radius: float) -> Tensor:
    k = min(k, xyz.shape[1])
    return _each(partial(neighbours.in_ball, k=k, radius=radius), xyz, centres)


@torch.no_grad()
def alike(features: Tensor, k: int) -> Tensor:
    """(B, n, k) the nearest rows in feature space."""
    (count, size, _), device, found = features.shape, features.device.type, []
    at_once = MATRIX.get(device, MATRIX["cpu"]) // size + 1  # rows
    with torch.autocast(device, enabled=False):
        for some in features.float().split(at_once // size or 1):
            some = some - some.mean(1, keepdim=True)
            squares = some.square().sum(2, keepdim=True)
            for part, own in zip(some.split(at_once, 1), squares.split(at_once, 1), strict=True):
                gaps = torch.baddbmm(squares.mT, part, some.mT, alpha=-2).add_(own)
                found.append(_least(gaps.flatten(0, 1), min(k, size)))
    return _counted_on(torch.cat(found).unflatten(0, (count, size)), size)


def interpolated(coarse: Clouds, xyz: Tensor) -> Tensor:
    """The features of the three nearest rows, weighted by their inverse squared distances."""
    rows, features = nearest(coarse.xyz, xyz, 3).flatten(0, 1), coarse.features
    flat = (each.numpy(force=True) for each in (coarse.xyz.flatten(0, 1), xyz.flatten(0, 1), rows))
    weights = torch.from_numpy(neighbours.closeness(*flat)).to(xyz.device)
    table = features.flatten(0, 1).float()
    sums = F.embedding_bag(rows, table, mode="sum", per_sample_weights=weights)
    return sums.to(features.dtype).unflatten(0, xyz.shape[:2])


def _least(gaps: Tensor, k: int) -> Tensor:
    if gaps.is_cpu:
        return torch.from_numpy(neighbours.least_in_rows(gaps.numpy(), k))
    return gaps.topk(k, largest=False).indices


def _each(search: Callable[..., np.ndarray], xyz: Tensor, *more: Tensor) -> Tensor:
    found = map(search, *(positions.numpy(force=True) for positions in (xyz, *more)))
    return _counted_on(torch.from_numpy(np.stack(list(found))).to(xyz.device), xyz.shape[1])


def _counted_on(rows: Tensor, size: int) -> Tensor:
    """From each cloud's own rows to the batch's."""
    starts = size * torch.arange(len(rows), device=rows.device)
    return rows.add_(starts.view(-1, *[1] * (rows.ndim - 1)))

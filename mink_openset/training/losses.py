"""The segmentation loss: a mean over points, computed once for all that share a voxel."""

import numpy as np
import torch
from torch import Tensor

from mink_openset.models.backbone import Level


def class_weights(frequencies: np.ndarray, balance: float, logits: int) -> Tensor:
    """frequency^-balance, scaled so that the mean point weighs 1. So does any extra class."""
    weights = np.maximum(frequencies, 1e-4) ** -balance
    weights /= weights @ frequencies
    return torch.tensor([*weights, *[1.0] * (logits - len(weights))], dtype=torch.float32)


def segmentation_losses(
    logits: Level, labels: Tensor, weights: Tensor, dice: float
) -> dict[str, Tensor]:
    """Weighted cross-entropy and, times `dice`, soft Dice. Negative labels count nowhere."""
    rows, classes = logits.features.shape
    cells = torch.where(labels >= 0, labels.long(), classes) * rows + logits.index
    counts = torch.bincount(cells, minlength=(classes + 1) * rows).view(-1, rows)[:-1].float()
    # Classes first, because torch's softmax is slow along a short last axis.
    log_p = logits.features.T.contiguous().log_softmax(0)

    totals = counts.sum(1)
    mass = (weights @ totals).clamp(min=1e-6)
    losses = {"cross_entropy": -(weights @ (counts * log_p).sum(1)) / mass}
    if dice:
        p, present = log_p.exp(), totals > 0
        overlap = 2 * (counts * p).sum(1) / (p @ counts.sum(0) + totals).clamp(min=1e-6)
        losses["dice"] = dice * ((1 - overlap) * present).sum() / present.sum().clamp(min=1)
    return losses

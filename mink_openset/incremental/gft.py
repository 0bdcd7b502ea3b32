"""GFT, geometry-aware feature-relation transfer (Yang, Hayat et al., CVPR 2023)."""

import numpy as np
import torch
from torch import Tensor

from mink_openset.data.batch import Batch
from mink_openset.data.neighbours import farthest, k_nearest
from mink_openset.incremental.part import Part
from mink_openset.models.backbone import Level, Output

SHARE, MOST_ANCHORS = 0.25, 512  # of a scene's rows; the paper's blocks have that many


def relations(features: Tensor, groups: Tensor) -> Tensor:
    """R_a = mean_k (F_k - F_a), for groups of an anchor and then its neighbours.

    The paper's R also has the offsets in space. They are the same on both sides, and cancel.
    """
    members = features[groups].float()
    return members[:, 1:].mean(1) - members[:, 0]


def neighbourhoods(batch: Batch, level: Level, k: int, anchors: str) -> Tensor:
    """(anchors, 1 + k) rows of the level. Each scene is searched alone."""
    index, groups, start = level.index.numpy(force=True), [], 0
    points = np.full(len(level.features), -1)  # One of each row's stands for it.
    points[index] = np.arange(len(index))
    for size in batch.sizes:
        rows = np.flatnonzero((points >= start) & (points < (start := start + size)))
        xyz, count = batch.points.xyz[points[rows]], min(int(SHARE * len(rows)) + 1, MOST_ANCHORS)
        rng = np.random.default_rng(len(index))
        chosen = (
            farthest(xyz, count) if anchors == "farthest" else rng.choice(len(xyz), count, False)
        )
        groups.append(rows[k_nearest(xyz, xyz[chosen], 1 + k)])
    return torch.from_numpy(np.vstack(groups)).to(level.index.device)


class Gft(Part):
    """Loss = mean_a ‖R_a(student) - R_a(teacher)‖² / channels, on the last features; of a
    classifier, the last that have more than K rows for an object."""

    watches = True

    def losses(self, output: Output, taught: Output, batch: Batch) -> dict[str, Tensor]:
        ours, theirs, settings = output.decoder[-1], taught.decoder[-1], self.settings
        if self.student.backbone.intake.whole:
            least = settings.neighbours * len(batch.sizes)
            last = max(sum(len(level.features) > least for level in output.encoder) - 1, 0)
            ours, theirs = output.encoder[last], taught.encoder[last]
        groups = neighbourhoods(batch, ours, settings.neighbours, settings.anchors)
        gaps = relations(ours.features, groups) - relations(theirs.features, groups)
        return {"gft": settings.weight * gaps.square().mean()}

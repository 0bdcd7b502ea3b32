"""Which neighbours a network takes for parts of one thing."""

import numpy as np
import scipy
import torch
from torch import Tensor
from torch.nn import functional as F

from mink_openset.data.neighbours import k_nearest
from mink_openset.models.backbone import Output

NEIGHBOURS, REACH = 12, 3  # a row's links, and their greatest length in grains
ROUNDS, UNLIKE = 10, 0.4  # of smoothing, and the gap at which a link weighs 1/e


class Links:
    """Between the rows of an output that lie near each other.

    Attributes:
        rows: each point's.
        points: one for each row.
        gaps: how far apart the linked rows' last features are, at unit length.
    """

    def __init__(self, output: Output, xyz: np.ndarray, grain: float) -> None:
        self.rows = output.logits.index.numpy(force=True)
        self.points, self._levels = np.unique(self.rows, return_index=True)[1], output.decoder
        xyz, last = xyz[self.points], self.features(-1).numpy()
        near = k_nearest(xyz, xyz, 1 + NEIGHBOURS).T
        lengths, gaps = (
            np.array([np.linalg.norm(x[rows] - x, axis=1) for rows in near]) for x in (xyz, last)
        )
        linked = (lengths > 0) & (lengths < REACH * grain)
        ends = np.nonzero(linked)[1], near[linked]
        links = scipy.sparse.csr_array((gaps[linked] + 1e-3, ends), (len(xyz),) * 2)  # 0 is none.
        self.gaps = links.maximum(links.T)

    def features(self, level: int) -> Tensor:
        """Each row's at that level of the decoder, of unit length and on the CPU."""
        own = self._levels[level]
        return F.normalize(own.features[own.index[torch.from_numpy(self.points)]].float()).cpu()

    def grown(self, labels: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """Each row takes the label of the nearest seed that it can reach. A way's length is the sum
        of its gaps' cubes, so labels meet where the features change."""
        *_, sources = scipy.sparse.csgraph.dijkstra(
            self.gaps.power(3),
            indices=np.flatnonzero(seeds),
            min_only=True,
            return_predecessors=True,
        )
        return np.where(sources >= 0, labels[sources.clip(0)], labels)

    def smoothed(self, values: np.ndarray) -> np.ndarray:
        """Of (rows, any) values: means over neighbours that are alike."""
        weights = self.gaps.copy()
        weights.data = np.exp(-((weights.data / UNLIKE) ** 2))
        totals = 1 + weights.sum(1)[:, None]
        for _ in range(ROUNDS):
            values = (values + weights @ values) / totals
        return values

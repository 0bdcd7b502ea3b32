"""A batch's voxels and their geometry, computed on the device that the Triton kernels run on."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mink_openset.data.voxels import DEPTH, Voxels
from mink_openset.sparse.gpu.grid import DeviceGrid
from mink_openset.sparse.gpu.maps import DeviceMaps


class DeviceVoxels(Voxels):
    grid: DeviceGrid

    def __init__(self, positions: np.ndarray, sizes: Sequence[int], device: torch.device) -> None:
        self.device, self.grid = device, DeviceGrid(positions, sizes, DEPTH, device)
        self.maps = DeviceMaps(self.grid)

    def _measure(self) -> Tensor:
        xyz = self.grid.positions.double()
        terms = torch.cat([torch.ones_like(xyz[:, :1]), xyz, _products(xyz)], 1)
        return self._sum_points(terms)

    def _neighbourhoods(self, moments: Tensor, level: int) -> Tensor:
        neighbours = self.maps.get(level, 3).table.sources.T + 1  # Row 0 stands for none.
        sums = F.embedding_bag(neighbours, F.pad(moments, (0, 0, 1, 0)), mode="sum")
        counts = sums[:, :1]
        mean, products = sums[:, 1:4] / counts, sums[:, 4:] / counts
        return torch.cat([counts, mean[:, 2:], products - _products(mean)], 1).float().T

    def _sum_rows(self, values: Tensor, rows: Tensor, count: int) -> Tensor:
        values = values.double()
        return values.new_zeros(count, values.shape[1]).index_add_(0, rows, values)


def _products(xyz: Tensor) -> Tensor:
    return torch.cat([xyz * xyz, xyz[:, :1] * xyz[:, 1:], xyz[:, 1:2] * xyz[:, 2:]], 1)

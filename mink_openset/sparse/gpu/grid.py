"""Voxelization on a device. The host waits for it once, to learn the sizes of all the levels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mink_openset.sparse.gpu.runtime import upload
from mink_openset.sparse.grid import Grouping, Octree, frame, spread


class DeviceGrid(Octree[Tensor]):
    """The voxels of `Grid`, in the same order."""

    def __init__(
        self, positions: np.ndarray, sizes: Sequence[int], depth: int, device: torch.device
    ) -> None:
        positions = np.ascontiguousarray(positions, np.float32)
        corners, height = np.zeros((len(sizes), 3), np.int64), depth + 2
        for i, points in enumerate(np.split(positions, np.cumsum(sizes)[:-1])):
            if len(points):
                corners[i], bits = frame(points, 2**depth)
                height = max(height, bits + 1)

        self.positions = upload(positions, device)
        lengths = upload(np.array(sizes, np.int32), device)
        cloud = torch.repeat_interleave(lengths, output_size=len(positions))
        x, y, z = spread(self.positions.floor().long() - upload(corners, device)[cloud]).T
        keys, order = (x | y << 1 | z << 2).sort()
        if len(sizes) > 1:
            by_cloud = cloud[order].argsort(stable=True)
            keys, order = keys[by_cloud], order[by_cloud]

        # A point is the first of its voxel on each level where its key differs from the last one.
        within = upload(np.array([[8**level - 1] for level in range(height)]), device)
        first = ((keys ^ keys.roll(1)) > within) | (cloud != cloud.roll(1))
        first[:, :1] = True
        numbers = first.flatten().cumsum(0).view_as(first)  # One scan for all the levels.
        rows, counts = numbers - numbers[:, :1], first.sum(1).tolist()

        level, point = first.nonzero_static(size=sum(counts)).T
        parents = rows[(level + 1).clamp(max=height - 1), point].split(counts)[:-1]
        keys, cloud = keys[point] >> 3 * level, cloud[point]
        self.levels = list(
            map(Grouping, (rows[0].clone(), *parents), keys.split(counts), cloud.split(counts))
        )
        sorted_rows = rows[: depth + 1]
        self.point_rows = list(torch.empty_like(sorted_rows).index_copy_(1, order, sorted_rows))

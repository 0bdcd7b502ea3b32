"""The engine that runs on MinkowskiEngine 0.5.4, with its own strides and kernel maps."""

from typing import Any

import MinkowskiEngine as ME
import numpy as np
import torch
from MinkowskiEngineBackend._C import ConvolutionMode
from torch import Tensor

from mink_openset.sparse.engine import Layer, UnfusedEngine
from mink_openset.sparse.grid import morton
from mink_openset.sparse.maps import Maps


class MinkowskiEngine(UnfusedEngine):
    def __init__(self, maps: Maps[Any], device: torch.device) -> None:
        super().__init__(maps, device)
        if self.grid.size(0) == 0:
            raise ValueError("MinkowskiEngine would crash the process on an empty batch")
        self._keys: dict[int, ME.CoordinateMapKey] = {}

    def enter(self, features: Tensor) -> Tensor:
        # The grid's coordinates start at zero, so striding them through float32 is exact.
        coordinates = torch.from_numpy(self.grid.coordinates(0))
        tensor = ME.SparseTensor(features, coordinates, device=self.device)
        self._manager, self._keys[0] = tensor.coordinate_manager, tensor.coordinate_map_key
        return tensor.F

    def point_rows(self, level: int) -> Tensor:
        # Its row order differs from device to device, so rows are matched by coordinate.
        coordinates = self._manager.get_coordinates(self._keys[level]).cpu().numpy()
        keys = morton(coordinates[:, 1:].astype(np.float32), np.zeros(3))
        order = np.lexsort((keys, coordinates[:, 0]))
        return torch.from_numpy(order[self.grid.point_rows[level]]).to(self.device)

    def convolve(self, layer: Layer, x: Tensor) -> Tensor:
        kernel, size, level, up = layer.kernel, layer.size, layer.level, layer.up
        if size == 1:
            return x @ kernel[0]
        stride = 2 if size == 2 else 1
        target = level - 1 if up else level + stride - 1
        key = self._keys.setdefault(target, ME.CoordinateMapKey(4))  # An empty key gets filled.
        shape = ME.KernelGenerator(kernel_size=size, stride=stride, dilation=1, dimension=3)
        function = (
            ME.MinkowskiConvolutionTransposeFunction if up else ME.MinkowskiConvolutionFunction
        )
        return function.apply(
            x, kernel, shape, ConvolutionMode.DEFAULT, self._keys[level], key, self._manager
        )

"""MinkUNet on spconv's layers. It takes the weights of a network of ours."""

import numpy as np
import spconv.pytorch as spconv
import torch
from torch import nn

from mink_openset.models.layers import Convolution
from mink_openset.models.minkunet import DOWN, UP

# Its backward pass asks for a CUDA stream even on a CPU.
spconv.ops.get_current_stream = lambda: 0


class Layer(nn.Module):
    """A convolution and its norm. Layers of one size on one level share their kernel map."""

    def __init__(self, convolution: Convolution, norm, level, relu=True):
        super().__init__()
        size, (inputs, outputs) = convolution.size, convolution.kernel.shape[-2:]
        self.norm, self.relu = nn.BatchNorm1d(outputs), relu
        self.norm.load_state_dict(norm.bn.state_dict())
        options = {"bias": False, "indice_key": f"{size}/{level}"}
        if size == 1:
            self.convolution = nn.Linear(inputs, outputs, bias=False)
        elif convolution.up:
            self.convolution = spconv.SparseInverseConv3d(inputs, outputs, 2, **options)
        elif size == 2:
            self.convolution = spconv.SparseConv3d(inputs, outputs, 2, stride=2, **options)
        else:
            self.convolution = spconv.SubMConv3d(inputs, outputs, size, **options)
        weight = convolution.kernel.movedim(-1, 0).reshape(self.convolution.weight.shape)
        self.convolution.load_state_dict({"weight": weight})

    def forward(self, x, residual=None):
        dense = isinstance(self.convolution, nn.Linear)
        x = x.replace_feature(self.convolution(x.features)) if dense else self.convolution(x)
        features = self.norm(x.features)
        if residual is not None:
            features += residual.features
        return x.replace_feature(features.relu_() if self.relu else features)


class Block(nn.Module):
    def __init__(self, block, level):
        super().__init__()
        self.first = Layer(block.conv1, block.norm1, level)
        self.second = Layer(block.conv2, block.norm2, level)
        self.shortcut = (
            Layer(*block.downsample, level, False) if block.downsample else nn.Identity()
        )

    def forward(self, x):
        return self.second(self.first(x), self.shortcut(x))


class SpconvUNet(nn.Module):
    def __init__(self, ours):
        super().__init__()
        self.stem = Layer(ours.conv0p1s1, ours.bn0, 0)
        self.strides, self.stages = nn.ModuleList(), nn.ModuleList()
        for names, level in zip(DOWN + UP, [1, 2, 3, 4, 3, 2, 1, 0], strict=True):
            convolution, norm, stage = map(ours.get_submodule, names)
            self.strides.append(Layer(convolution, norm, level + convolution.up))
            self.stages.append(nn.Sequential(*(Block(block, level) for block in stage)))
        self.final = nn.Linear(*ours.final.kernel.shape)
        self.final.load_state_dict({"weight": ours.final.kernel.T, "bias": ours.final.bias[0]})

    def forward(self, coordinates, features, per_point=True):
        """Logits for each point or voxel, from (cloud, x, y, z) in voxels and the features."""
        # Its own CPU voxelizer needs a dense grid, so its users sort keys with NumPy.
        cells = np.floor(coordinates.numpy().T[[0, 3, 2, 1]]).astype(np.int32)
        cells -= cells.min(1, keepdims=True) // 16 * 16
        shape = [int(cells[0].max()) + 1, *(cells[1:].max(1) // 16 * 16 + 16).tolist()]
        _, first, rows, counts = np.unique(np.ravel_multi_index(cells, shape), True, True, True)
        rows, counts = torch.from_numpy(rows), torch.from_numpy(counts)[:, None]
        means = features.new_zeros(len(first), features.shape[1]).index_add_(0, rows, features)
        voxels = torch.from_numpy(cells.T[first].copy())

        x = self.stem(spconv.SparseConvTensor(means / counts, voxels, shape[1:], shape[0]))
        skips = []
        for i, (stride, stage) in enumerate(zip(self.strides, self.stages, strict=True)):
            if i < 4:
                skips.append(x.features)
            x = stride(x)
            if i >= 4:
                x = x.replace_feature(torch.cat([x.features, skips.pop()], 1))
            x = stage(x)
        logits = self.final(x.features)
        return logits.index_select(0, rows) if per_point else logits

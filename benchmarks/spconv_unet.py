"""MinkUNet on spconv's layers. It takes the weights of a network of ours."""

import numpy as np
import spconv.pytorch as spconv
import torch
from torch import nn

from mink_openset.models.layers import Convolution
from mink_openset.models.minkunet import DOWN, UP

if not torch.cuda.is_available():
    spconv.ops.get_current_stream = lambda: 0  # Its backward pass asks for one all the same.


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
        # Its own voxelizers need a dense grid, so its users sort keys: on a CPU, with NumPy.
        cells = coordinates.T[[0, 3, 2, 1]].floor().int()
        cells -= cells.amin(1, keepdim=True) // 16 * 16
        clouds, *extent = cells.amax(1).tolist()
        shape = [side // 16 * 16 + 16 for side in extent]
        keys = ((cells[0].long() * shape[0] + cells[1]) * shape[1] + cells[2]) * shape[2] + cells[3]
        unique = torch.unique if keys.is_cuda else np.unique
        _, rows, counts = map(
            torch.as_tensor, unique(keys, return_inverse=True, return_counts=True)
        )
        sums = features.new_zeros(len(counts), features.shape[1]).index_add_(0, rows, features)
        voxels = cells.new_empty(len(counts), 4).index_copy_(0, rows, cells.T)

        x = self.stem(spconv.SparseConvTensor(sums / counts[:, None], voxels, shape, clouds + 1))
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

"""MinkUNet as MinkowskiEngine's users write it, sharing no code with the package.

It is the peer in the benchmark, and the oracle in the parity tests.
"""

import MinkowskiEngine as ME
from MinkowskiEngine.modules.resnet_block import BasicBlock
from torch import nn

SHAPES = {
    "minkunet_small": ([1] * 8, [32, 32, 64, 96, 64, 64, 32, 32]),
    "minkunet14a": ([1] * 8, [32, 64, 128, 256, 128, 128, 96, 96]),
    "minkunet18a": ([2] * 8, [32, 64, 128, 256, 128, 128, 96, 96]),
    "minkunet34c": ([2, 3, 4, 6, 2, 2, 2, 2], [32, 64, 128, 256, 256, 128, 96, 96]),
}


def stage(inputs, width, count):
    projection = None
    if inputs != width:
        projection = nn.Sequential(
            ME.MinkowskiConvolution(inputs, width, 1, dimension=3), ME.MinkowskiBatchNorm(width)
        )
    rest = [BasicBlock(width, width, dimension=3) for _ in range(count - 1)]
    return nn.Sequential(BasicBlock(inputs, width, downsample=projection, dimension=3), *rest)


class MinkowskiUNet(nn.Module):
    def __init__(self, name, inputs, outputs):
        super().__init__()
        blocks, widths = SHAPES[name]
        c = [32, *widths]
        self.conv0p1s1 = ME.MinkowskiConvolution(inputs, 32, 5, dimension=3)
        self.bn0 = ME.MinkowskiBatchNorm(32)
        for i in range(4):
            down = ME.MinkowskiConvolution(c[i], c[i], 2, stride=2, dimension=3)
            self.add_module(f"conv{i + 1}p{2**i}s2", down)
            self.add_module(f"bn{i + 1}", ME.MinkowskiBatchNorm(c[i]))
            self.add_module(f"block{i + 1}", stage(c[i], c[i + 1], blocks[i]))
        for i in range(4, 8):
            up = ME.MinkowskiConvolutionTranspose(c[i], c[i + 1], 2, stride=2, dimension=3)
            self.add_module(f"convtr{i}p{2 ** (8 - i)}s2", up)
            self.add_module(f"bntr{i}", ME.MinkowskiBatchNorm(c[i + 1]))
            self.add_module(f"block{i + 1}", stage(c[i + 1] + c[7 - i], c[i + 1], blocks[i]))
        self.final = ME.MinkowskiConvolution(c[-1], outputs, 1, bias=True, dimension=3)
        self.relu = ME.MinkowskiReLU(inplace=True)

    def forward(self, coordinates, features, per_point=True):
        """Logits for each point or voxel, from (cloud, x, y, z) in voxels and the features."""
        field = ME.TensorField(
            features,
            coordinates,
            quantization_mode=ME.SparseTensorQuantizationMode.UNWEIGHTED_AVERAGE,
        )
        layer = self.get_submodule
        x, skips = self.relu(self.bn0(self.conv0p1s1(field.sparse()))), []
        for i in range(4):
            skips.append(x)
            x = self.relu(layer(f"bn{i + 1}")(layer(f"conv{i + 1}p{2**i}s2")(x)))
            x = layer(f"block{i + 1}")(x)
        for i in range(4, 8):
            x = self.relu(layer(f"bntr{i}")(layer(f"convtr{i}p{2 ** (8 - i)}s2")(x)))
            x = layer(f"block{i + 1}")(ME.cat(x, skips.pop()))
        return (self.final(x).slice(field) if per_point else self.final(x)).F

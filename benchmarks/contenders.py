"""The engines, each behind the same two jobs. Both jobs start from points."""

from unittest.mock import patch

import numpy as np
import torch
from torch.nn import functional as F

from mink_openset.data.batch import Batch
from mink_openset.data.voxels import Voxels
from mink_openset.models import BACKBONES
from mink_openset.sparse.native import NativeEngine
from mink_openset.sparse.select import select_engine

CHANNELS, CLASSES = 4, 20  # As on SemanticKITTI.
CORES = torch.get_num_threads()
PEERS = ("MinkowskiEngine", "spconv")


class Contender:
    """`name` is a peer's, or a precision of the native engine. All get the same weights."""

    def __init__(self, name, backbone, given):
        self.name, self.given = name, given
        self.features = np.random.default_rng(0).random((len(given.points), CHANNELS), np.float32)
        self.labels = torch.arange(len(given.points)) % CLASSES
        torch.manual_seed(0)
        self.network = ours = BACKBONES[backbone](CHANNELS, CLASSES)
        self.thread_choices = [{"openmp": threads} for threads in sorted({1, CORES})]
        if name == "MinkowskiEngine":
            from benchmarks.minkowski_unet import MinkowskiUNet

            self.network = MinkowskiUNet(backbone, CHANNELS, CLASSES)
            self.network.load_state_dict(ours.state_dict())
            mixes = {(CORES, CORES), (CORES, 1), (1, CORES)}
            self.thread_choices = [{"openmp": openmp, "blas": blas} for openmp, blas in mixes]
        elif name == "spconv":
            from benchmarks.spconv_unet import SpconvUNet

            self.network = SpconvUNet(ours)
        else:
            self.thread_choices = [{"openmp": CORES}]
            self.engine = select_engine("native", torch.device("cpu"), name)
        self.optimizer = torch.optim.SGD(self.network.parameters(), lr=1e-4)

    def logits(self, per_point=True):
        xyz, sizes, voxel_size = self.given.points.xyz, self.given.sizes, self.given.voxel_size
        if self.name in PEERS:
            clouds = np.repeat(np.arange(len(sizes), dtype=np.float32), sizes)
            coordinates = np.column_stack([clouds, xyz / np.float32(voxel_size)])
            return self.network(
                torch.from_numpy(coordinates), torch.from_numpy(self.features), per_point
            )
        voxels = Voxels(xyz, sizes, voxel_size)
        batch = Batch(self.given.points, voxels, voxels.grid.mean(self.features))
        logits = self.network(batch, self.engine).logits
        return logits.to_points(logits.features) if per_point else logits.features

    def gigaflop(self):
        """In the convolutions of the native engine's forward pass."""
        with patch.object(
            NativeEngine, "apply", autospec=True, side_effect=NativeEngine.apply
        ) as apply:
            self.inference()
        total = 0
        for engine, layer, *_ in (call.args for call in apply.call_args_list):
            total += 2 * np.diff(layer.pairs(engine.maps).spans).sum() * layer.kernel[0].numel()
        return total / 1e9

    @torch.no_grad()
    def inference(self):
        self.network.eval()
        return self.logits()

    def training(self):
        self.network.train()
        logits = self.logits(per_point=False)
        F.cross_entropy(logits, self.labels[: len(logits)]).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()

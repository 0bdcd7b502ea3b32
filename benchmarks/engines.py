"""Times the native engine against MinkowskiEngine on one scan, from points to logits.

    python -m benchmarks.engines SCAN [--backbone NAME] [--voxel-size METRES]

Voxelization and kernel maps are inside the clock. The two take turns, and MinkowskiEngine is
reported at its fastest mix of OpenMP and OpenBLAS threads.
"""

import argparse
import time
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.nn import functional as F

from benchmarks.minkowski_unet import MinkowskiUNet
from mink_openset import io
from mink_openset.data.batch import Batch
from mink_openset.data.scene import to_scene
from mink_openset.data.voxels import Voxels
from mink_openset.models import BACKBONES
from mink_openset.sparse.native import NativeEngine

CLASSES = 20


def inference(network, forward):
    network.eval()
    with torch.no_grad():
        forward()


def training_step(network, forward):
    network.train()
    logits = forward()
    F.cross_entropy(logits, torch.arange(len(logits)) % CLASSES).backward()
    torch.optim.SGD(network.parameters(), lr=1e-4).step()
    network.zero_grad()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--backbone", default="minkunet14a", choices=BACKBONES)
    parser.add_argument("--voxel-size", type=float, default=0.05)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    scene, _ = to_scene(io.read(args.scan), [], args.voxel_size)
    # Four channels, as in a KITTI sweep. Both engines average the same values over each voxel.
    features = np.random.default_rng(0).random((len(scene), 4), np.float32)
    ours = BACKBONES[args.backbone](4, CLASSES)
    theirs = MinkowskiUNet(args.backbone, 4, CLASSES)
    theirs.load_state_dict(ours.state_dict())

    def native():
        voxels = Voxels(scene.xyz, [len(scene)], args.voxel_size)
        logits = ours(Batch(scene, voxels, voxels.grid.mean(features)), NativeEngine).logits
        return logits.to_points(logits.features)

    def minkowski():
        coordinates = np.pad(scene.xyz / args.voxel_size, ((0, 0), (1, 0)))
        return theirs(torch.from_numpy(coordinates), torch.from_numpy(features))

    with torch.no_grad():
        torch.testing.assert_close(native(), minkowski(), rtol=1e-3, atol=1e-3)
    training_step(ours, native)  # Compiles the gradients' kernels.

    cores = torch.get_num_threads()
    print(f"{args.backbone}, {len(scene):,} points at {args.voxel_size} m, {cores} threads")
    for work in (inference, training_step):
        entries = {"native": (partial(work, ours, native), {})}
        for openmp, blas in product({1, cores}, repeat=2):
            limits = {"openmp": openmp, "blas": blas}
            entries[f"OpenMP {openmp}, OpenBLAS {blas}"] = partial(work, theirs, minkowski), limits
        seconds = defaultdict(list)
        for _, (name, (run, limits)) in product(range(args.rounds), entries.items()):
            with threadpool_limits(limits):
                start = time.perf_counter()
                run()
                seconds[name].append(time.perf_counter() - start)
        own = median(seconds.pop("native"))
        peer, setting = min((median(times), name) for name, times in seconds.items())
        print(
            f"{work.__name__:14} native {own:.2f} s, MinkowskiEngine {peer:.2f} s ({setting}): "
            f"{peer / own:.1f}×"
        )


if __name__ == "__main__":
    main()

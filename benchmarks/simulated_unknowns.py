"""Shows what a PointCaM run's simulated unknowns are like, and what they did to the model.

python -m benchmarks.simulated_unknowns RUN --data DIR
"""

import argparse
from functools import partial

import numpy as np
import torch
from scipy.spatial import KDTree

from mink_openset.data.split import Split
from mink_openset.inference.evaluation import Evaluation
from mink_openset.inference.model import Model
from mink_openset.metrics.ranking import Ranking
from mink_openset.training.sampler import Sampler

CROPS = 40


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--data", required=True)
    args = parser.parse_args()
    model = Model.load(args.run, {"data.root": args.data}, adjustable=("data.root",))
    network, config, rng = model.network, model.config, np.random.default_rng(0)
    draw = partial(Sampler(config).draw, rng, config.train.crop_points)
    validation = Split(config.data, "val")

    sizes, gaps, ranking = [], [], Ranking()
    for _ in range(CROPS):
        scene = network.method.simulate(draw(), rng)
        moved = scene.labels == network.classes
        sizes.append(moved.mean())
        gaps.append(KDTree(scene.xyz[~moved]).query(scene.xyz[moved][::20])[0])
        ranking.add(network.judge(scene).scores["upe"], moved)
    print(f"points moved: {np.mean(sizes):.1%}")
    print(f"median gap from a moved point to the scan: {np.median(np.concatenate(gaps)):.2f} m")
    print(f"UPE's AUROC on moved points: {ranking.detection().auroc:.2f}")

    def report(title):
        metrics = Evaluation(network, validation).metrics(model.threshold)
        print(f"{title}: mIoU {metrics['miou']:.1f}, AUROC {metrics['auroc']:.1f}")

    report("validation")
    network.train()
    with torch.no_grad():
        for _ in range(CROPS):
            network(network.batch([draw() for _ in range(config.train.batch_size)]))
    report("with batch-norm statistics from clean scans")


if __name__ == "__main__":
    main()

"""The `street` recipe as users meet it: the commands, and a loaded model in a robot's loop."""

import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mink_openset
from benchmarks.engines import seconds
from benchmarks.inputs import sweep
from benchmarks.tables import heading, row
from mink_openset.config import load_recipe
from mink_openset.data.split import Split
from mink_openset.inference.network import Network
from mink_openset.training.sampler import Sampler
from mink_openset.training.trainer import Trainer

STEPS, PREDICTIONS = 40, 300
METHODS, JOBS = ("none", "pointcam", "raycam"), ("step", "prediction")
RECIPES = {"street": "semantickitti", "airborne": "airborne", "demo": None}


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True))


def cli(*arguments):
    return python("-m", "mink_openset", *arguments)


def report_commands(options):
    data, scan = options.data / "semantickitti", sweep(options.data, options.tuning)
    scans = len(list(data.rglob("*.bin")))
    settings = {"MinkowskiEngine": "engine=minkowski"}
    settings |= {name: f"precision={name}" for name in options.precisions}
    times = {name: [] for name in settings}
    with TemporaryDirectory() as folder:
        for turn, (name, setting) in product(range(options.rounds), settings.items()):
            run = Path(folder, f"{name}{turn}")
            short = (
                f"--set=train.steps={STEPS}",
                "--set=data.splits.val=04",
                "--set=openset.method=pointcam",
            )
            cli("train", "street", "--data", data, "--out", run, "--set", setting, *short)
            first, *_, last = EventAccumulator(str(run)).Reload().Scalars("loss/total")
            step = (last.wall_time - first.wall_time) / (last.step - first.step)
            predict = partial(cli, "predict", run, "--set", setting, "--out")
            one, every = predict(run / "one", scan), predict(run / "all", data)
            imports = python("-c", "import os, torch, numba; os._exit(0)")
            times[name].append((step, (every - one) / (scans - 1), one, imports))

        heading("Engine", "`train`, ms a step", "`predict`, ms a scan", "its start-up, s")
        peer = np.min(times["MinkowskiEngine"], 0)
        for name, rounds in times.items():
            step, each, one, imports = np.min(rounds, 0)
            cells = (
                f"{1000 * t:.0f} ({p / t:.1f}×)" for t, p in ((step, peer[0]), (each, peer[1]))
            )
            row(name, *cells, f"{one - each - imports:.2f}")
        report_latency(run, scan, options.precisions)


def report_latency(run, scan, precisions):
    points = np.fromfile(scan, "<f4").reshape(-1, 4)
    heading(f"`model.predict` on {len(points):,} points", "median, ms", "99th percentile, ms")
    models = [mink_openset.load(run, precision=precision) for precision in precisions]
    jobs = [partial(model.predict, points[:, :3], intensity=points[:, 3]) for model in models]
    _, *times = ([seconds(job) for job in jobs] for _ in range(PREDICTIONS + 1))
    for precision, figures in zip(precisions, np.percentile(times, [50, 99], 0).T, strict=True):
        row(precision, *(f"{1000 * t:.0f}" for t in figures))


def report_methods(options):
    """Each method's time over closed-set training's, step about and scan about."""
    heading("Recipe", "closed set, ms", *(f"{m}, {job}" for job in JOBS for m in METHODS[1:]))
    for recipe, folder in RECIPES.items():
        data = {"data.root": options.data / folder} if folder else {"data.splits.train": "0-9"}
        configs = [load_recipe(recipe, data | {"openset.method": m}) for m in METHODS]
        trainers = [Trainer(Network(config), Sampler(config)) for config in configs]
        steps = np.mean([[seconds(t.step) for t in trainers] for _ in range(STEPS)][5:], 0)
        scene = Split(configs[0].data, "val").tiles(0)[0]()
        jobs = [partial(trainer.network.judge, scene) for trainer in trainers]
        scans = np.min([list(map(seconds, jobs)) for _ in range(3 * options.rounds)], 0)
        ratios = (f"{time / times[0]:.2f}×" for times in (steps, scans) for time in times[1:])
        row(recipe, f"{1000 * steps[0]:.0f} and {1000 * scans[0]:.0f}", *ratios)

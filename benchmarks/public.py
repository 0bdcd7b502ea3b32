"""The public benchmarks at size: preparing an area, loading crops, and evaluating a whole split."""

import shutil
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks.commands import METHODS, cli
from benchmarks.engines import seconds
from benchmarks.files import measured
from benchmarks.tables import heading, row
from mink_openset.config import load_recipe
from mink_openset.data.public import BENCHMARKS
from mink_openset.inference.network import Network
from mink_openset.training.sampler import Sampler
from mink_openset.training.trainer import Trainer

ROOMS = (2, 20, 200)  # of a million points each
SWEEPS = (407, 4071)  # The second is sequence 08's length.
CLASSES = list(BENCHMARKS["s3dis"].classes)


def write_area(folder, rooms):
    """Each room has 26 objects. Past the fourth, rooms are links to earlier ones."""
    rng, area = np.random.default_rng(0), folder / "Area_1"
    for number in range(rooms):
        room = area / f"office_{number}"
        if number >= 4:
            room.symlink_to(area / f"office_{number % 4}")
            continue
        (room / "Annotations").mkdir(parents=True)
        for i, size in enumerate(rng.multinomial(10**6, rng.dirichlet([1] * 26))):
            rows = np.c_[rng.uniform(-30, 30, (size + 1, 3)), rng.integers(256, size=(size + 1, 3))]
            np.savetxt(
                room / f"Annotations/{CLASSES[i % 13]}_{i}.txt", rows, "%.3f %.3f %.3f %d %d %d"
            )


def usual_script(source, folder):
    """As PointNet's and its heirs' do it, in one process."""
    folder.mkdir()
    for room in source.glob("Area_*/*"):
        objects = []
        for path in room.glob("Annotations/*.txt"):
            points, label = np.loadtxt(path), CLASSES.index(path.name.split("_")[0])
            objects.append(np.c_[points, np.full(len(points), label)])
        np.save(folder / room.name, np.concatenate(objects))


def report_preparation(options):
    heading("Million points", "`numpy.loadtxt`, s", "`preprocess`, s", "ratio", "GB")
    for rooms in ROOMS:
        with TemporaryDirectory() as folder:
            source, out, rounds = Path(folder, "raw"), Path(folder, "out"), []
            write_area(source, rooms)
            for _ in range(options.rounds if rooms < 100 else 1):
                usual = seconds(partial(usual_script, source, out))
                shutil.rmtree(out)
                rounds.append([usual, *measured("preprocess", "s3dis", source, out)])
                shutil.rmtree(out)
        usual, ours, memory = np.min(rounds, 0)
        row(str(rooms), f"{usual:.1f}", f"{ours:.2f}", f"{usual / ours:.1f}×", f"{memory:.2f}")


@patch("mink_openset.data.split.CACHE_POINTS", 0)
def report_loading(options):
    """Whole scans read from their files, augmented, and given their simulated unknowns."""
    heading("Scans a second", "one thread", "two loaders")
    for method in METHODS:
        changes = {"data.root": options.data / "semantickitti", "openset.method": method}
        rates = []
        for loaders in (0, 2):
            config = load_recipe("semantickitti", changes | {"train.loaders": loaders})
            take = Trainer(Network(config), Sampler(config)).loaders.take
            times = [seconds(partial(take, step)) for step in range(24)][4:]
            rates.append(config.train.batch_size / np.mean(times))
        row(method, *(f"{rate:.0f}" for rate in rates))


def report_evaluation(options):
    """With the street's network, on a sequence made of links to the thirty scans."""
    heading("Million points", "`evaluate`, s", "GB")
    scans = sorted((source := options.data / "semantickitti").absolute().glob("*/*/velodyne/*.bin"))
    with TemporaryDirectory() as folder:
        cli("train", "street", "--data", source, "--out", f"{folder}/run", "--set=train.steps=50")
        for count in SWEEPS:
            sequence, points = Path(folder, f"sequences/{count}"), 0
            for kind in ("velodyne", "labels"):
                (sequence / kind).mkdir(parents=True)
            for number, scan in zip(range(count), cycle(scans)):
                labels = scan.parents[1] / f"labels/{scan.stem}.label"
                (sequence / f"velodyne/{number:06}.bin").symlink_to(scan)
                (sequence / f"labels/{number:06}.label").symlink_to(labels)
                points += scan.stat().st_size // 16
            split = f"--set=data.splits.val={count}"
            time, memory = measured("evaluate", f"{folder}/run", "--data", folder, split)
            row(f"{points / 1e6:.0f}", f"{time:.0f}", f"{memory:.2f}")

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from hypothesis import settings

if not torch.cuda.is_available():
    os.environ.setdefault("TRITON_INTERPRET", "1")  # Before anything imports Triton.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

GROUND, POST, BALL, NOISE = 2, 64, 9, 7


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    if "MINK_OPENSET_DATA" not in os.environ:
        pytest.skip("MINK_OPENSET_DATA is not set")
    return Path(os.environ["MINK_OPENSET_DATA"])


@pytest.fixture(scope="session")
def cli():
    """Runs the real command in a process of its own."""

    def run(*arguments, cwd=None, ok=True):
        command = [sys.executable, "-m", "mink_openset", *map(str, arguments)]
        result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        assert (result.returncode == 0) == ok, result.stderr
        return result

    return run


def write_yard(root, sequence, frame):
    """A small scan in SemanticKITTI's layout: ground, posts, a held-out ball, and noise."""
    rng = np.random.default_rng([int(sequence), frame])
    ground = rng.uniform((-4, -4, -0.02), (4, 4, 0.02), (1500, 3))
    posts = rng.uniform((-3, -3, 0), (3, 3, 0), (4, 3)).repeat(100, 0)
    posts += rng.uniform((0, 0, 0.3), (0.1, 0.1, 2), (400, 3))
    ball = rng.normal(size=(150, 3))
    ball = 0.5 * ball / np.linalg.norm(ball, axis=1, keepdims=True) + (1, 1, 1)
    xyz = np.concatenate([ground, posts, ball, rng.uniform((-4, -4, 1), (4, 4, 3), (20, 3))])
    codes = np.repeat([GROUND, POST, BALL, NOISE], [1500, 400, 150, 20])
    instances = rng.integers(1, 99, len(codes)) << 16
    order = rng.permutation(len(codes))
    scan = np.column_stack([xyz, rng.uniform(0.2, 0.4, len(xyz))])

    folder = root / "sequences" / sequence
    for name in ("velodyne", "labels"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    scan[order].astype("<f4").tofile(folder / "velodyne" / f"{frame:06}.bin")
    (codes | instances)[order].astype("<u4").tofile(folder / "labels" / f"{frame:06}.label")


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    """A recipe of a few seconds, with its card and its data beside it."""
    folder = tmp_path_factory.mktemp("yard")
    for sequence in ("00", "04"):
        for frame in range(2):
            write_yard(folder / "data", sequence, frame)
    card = {
        "layout": "semantickitti",
        "known": {"ground": GROUND, "post": [POST, 65]},
        "unknown": {"ball": BALL},
        "ignored": {"noise": NOISE},
        "splits": {"train": ["00"], "val": ["04"]},
    }
    data = {"card": "card.yaml", "root": "data", "voxel_size": 0.2}
    data["features"] = ["occupancy", "offset", "height", "shape", "intensity"]
    train = {"steps": 60, "batch_size": 2, "crop_points": 1500}
    (folder / "card.yaml").write_text(yaml.safe_dump(card))
    (folder / "yard.yaml").write_text(yaml.safe_dump({"data": data, "train": train}))
    return folder / "yard.yaml"


@pytest.fixture(scope="session")
def scan(recipe):
    return recipe.parent / "data/sequences/04/velodyne/000000.bin"


@pytest.fixture(scope="session")
def training(cli, recipe):
    return cli("train", recipe, cwd=recipe.parent)


@pytest.fixture(scope="session")
def run(training, recipe):
    return recipe.parent / "runs/yard"

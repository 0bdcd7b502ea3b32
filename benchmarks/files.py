"""Readers beside their libraries' bare calls, and a large survey through `predict`."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import laspy
import numpy as np
import pandas as pd
import pye57
import pypcd4
from plyfile import PlyData

import mink_openset
from benchmarks.commands import cli
from benchmarks.engines import seconds
from benchmarks.tables import heading, row
from mink_openset import io
from mink_openset.inference.labelling import label_files
from mink_openset.io.cloud import XYZ, PointCloud

SIZES = 2_000_000, 20_000_000

# Each brings all the values into memory.
BARE_CALLS = {
    ".las": laspy.read,
    ".laz": laspy.read,
    ".ply": lambda path: np.array(PlyData.read(path)["vertex"].data),
    ".pcd": pypcd4.PointCloud.from_path,
    ".e57": lambda path: pye57.E57(str(path)).read_scan(
        0, intensity=True, ignore_missing_fields=True
    ),
    ".csv": pd.read_csv,
    ".bin": partial(np.fromfile, dtype="<f4"),
    ".npy": np.load,
    ".npz": lambda path: dict(np.load(path)),
}


def write_survey(data, path, points):
    """Copies of an aerial tile, side by side in a square."""
    tile = laspy.read(data / "airborne/val/town_77060_627755.laz")
    copies, steps = -(-points // len(tile)), [np.ptp(tile[axis]) + 1 for axis in "XY"]
    with laspy.open(path, "w", header=tile.header) as file:
        for top in range(0, copies, 12):  # Enough at a time for both cores to compress.
            numbers = np.arange(top, min(top + 12, copies)).repeat(len(tile))
            records = np.resize(tile.points.array, len(numbers))
            for axis, step, place in zip(
                "XY", steps, divmod(numbers, round(copies**0.5)), strict=True
            ):
                records[axis] += step * place
            file.write_points(laspy.PackedPointRecord(records, tile.point_format))
    return path


def report_readers(options):
    heading("A million points", "the library, ms", "`io.read`, ms", "ratio")
    with TemporaryDirectory() as folder:
        las = io.read(write_survey(options.data, Path(folder, "a.laz"), 1_000_000))
        xyz, intensity = las.xyz() - las.xyz()[:, :1], las.fields["intensity"].astype("<f4")
        cloud = PointCloud.from_arrays(xyz.T.astype("<f4"), intensity=intensity)
        for suffix, bare in BARE_CALLS.items():
            path = Path(folder, f"b{suffix}")
            if suffix == ".bin":
                np.column_stack([*cloud.fields.values()]).tofile(path)
            elif suffix == ".e57":
                axes = {f"cartesian{axis.upper()}": xyz[i] for i, axis in enumerate(XYZ)}
                with pye57.E57(str(path), "w") as file:
                    file.write_scan_raw(axes | {"intensity": intensity})
            else:
                io.write(las if suffix in (".las", ".laz") else cloud, path)
            jobs = partial(bare, path), partial(io.read, path)
            theirs, ours = np.min([list(map(seconds, jobs)) for _ in range(options.rounds + 1)], 0)
            row(suffix, f"{1000 * theirs:.1f}", f"{1000 * ours:.1f}", f"{ours / theirs:.1f}×")


def report_survey(options):
    columns = "`predict`, s", "GB", "all but the network, s", "laspy, s", "ratio"
    heading("Points", *columns, "`view --screenshot`, s", "GB")
    with TemporaryDirectory() as folder:
        run, out = Path(folder, "run"), Path(folder, "out.laz")
        short = "--set=train.steps=20", "--set=data.splits.val=val/town*"
        cli("train", "airborne", "--data", options.data / "airborne", "--out", run, *short)
        model = mink_openset.load(run)
        for size in SIZES:
            scan = write_survey(options.data, Path(folder, "in.laz"), size)
            rounds = []
            for _ in range(options.rounds):
                own = _without_the_network(model, scan, out)
                out.unlink()
                predict = measured("predict", run, scan, "--out", out)
                view = measured("view", out, "--screenshot", out.with_suffix(".png"))
                rounds.append([*predict, own, _laspy(scan, out), *view])
            *figures, own, bare, viewing, memory = np.min(rounds, 0)
            figures += own, bare, own / bare, viewing, memory
            row(f"{size:,}", *(f"{value:.2f}" for value in figures))


def measured(*arguments):
    """Its seconds and gigabytes. The small process in between keeps ours out of the count."""
    watch = "import subprocess, sys, resource as r; subprocess.check_call(sys.argv[1:])"
    watch += "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-m", "mink_openset", *arguments]
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", watch, *map(os.fspath, command)])
    return time.perf_counter() - start, int(printed.split()[-1]) * 1024 / 1e9


def _without_the_network(model, scan, out):
    out.unlink(missing_ok=True)
    judge, spent = model.network.judge, []

    def timed(scene):
        start, verdict = time.perf_counter(), judge(scene)
        spent.append(time.perf_counter() - start)
        return verdict

    with patch.object(model.network, "judge", timed):
        return seconds(lambda: list(label_files(model, {scan: out}, False))) - sum(spent)


def _laspy(scan, out):
    return seconds(lambda: laspy.read(scan).write(out))

import csv
import json

import laspy
import numpy as np
import pyproj
import pytest

import mink_openset
from mink_openset import io
from mink_openset.data.sources import with_labels
from mink_openset.discovery.folder import discover
from mink_openset.inference.destinations import plan
from mink_openset.inference.model import Model
from tests.conftest import BALL, write_yard
from tests.downloads import write

CORNER = np.array([700_000, 6_600_000, 50])  # Lambert-93 has 3° east, 46.5° north there.


@pytest.fixture(scope="module")
def yards(tmp_path_factory):
    """Five with a ball each, as LAS, and a file that is none."""
    folder = tmp_path_factory.mktemp("unlabelled")
    (folder / "yards").mkdir()
    for frame in range(5):
        write_yard(folder, "07", frame)
        (cloud,) = with_labels(folder / f"sequences/07/velodyne/{frame:06}.bin", "label")
        header = laspy.LasHeader(point_format=6, version="1.4")
        header.add_crs(pyproj.CRS(2154))
        header.offsets, header.scales = CORNER, [0.001] * 3
        las = laspy.LasData(header)
        las.xyz, las.intensity = cloud.xyz().T + CORNER, 1000 * cloud.fields["intensity"]
        las.user_data = cloud.fields["label"]
        las.write(folder / f"yards/=<i>{frame}.las")
    (folder / "yards/broken.las").write_text("LASF")
    return folder / "yards"


def test_the_whole_loop(cli, run, yards, tmp_path):
    found = cli("discover", run, yards, cwd=tmp_path, ok=False)
    assert "broken.las" in found.stderr.splitlines()[-1]
    out, balls = tmp_path / "discovered", {}
    rows = list(csv.DictReader((out / "objects.csv").read_text().splitlines()))
    for row in rows:
        las = laspy.read(out / row["file"])
        own, ball = las.unknown_object == int(row["object"]), las.user_data == BALL
        assert np.array_equal(las.xyz, laspy.read(yards / row["file"].removeprefix("scans/")).xyz)
        assert (own.sum(), set(las.unknown_group[own])) == (int(row["points"]), {int(row["group"])})
        assert [float(row[axis]) for axis in "xyz"] == pytest.approx(las.xyz[own].mean(0), abs=1e-3)
        if (own & ball).sum() > (own | ball).sum() / 2:
            balls[row["object"]] = row["group"]
    assert len(balls) == 5

    features = json.loads((out / "objects.geojson").read_text())["features"]
    places = np.array([feature["geometry"]["coordinates"] for feature in features])
    assert np.abs(places - (3, 46.5)).max() < 1e-4
    page = (out / "index.html").read_text()
    assert (page.count("<img"), "<i>" in page) == (len(rows), False)

    assert "names no group" in cli("learn", run, "--data", out, ok=False).stderr
    text = (out / "names.txt").read_text()
    for group in set(balls.values()):
        text = text.replace(f"\n{group}: ", f"\n{group}: Ball")
    (out / "names.txt").write_text(text)
    assert "already in use" in cli("discover", run, yards, cwd=tmp_path, ok=False).stderr
    cli("learn", run, "--data", out, "--out", tmp_path / "learned", "--set=train.steps=40")
    assert json.loads(cli("evaluate", tmp_path / "learned", "--json").stdout)["iou"]["ball"] > 70


def test_a_tiles_edge_cuts_no_object(run, yards, tmp_path):
    def objects(name, **changes):
        model = Model.load(run, {"precision": "fp32", **changes})
        discover(model, [yards / "=<i>0.las"], tmp_path / name)
        return io.read(tmp_path / name / "scans/=<i>0.las").fields["unknown_object"]

    whole, tiled = objects("whole"), objects("tiled", tiles={"points": 1000, "margin": 24})
    assert whole.any()
    assert np.mean(whole == tiled) > 0.99


def test_side_files_and_earlier_findings_are_no_scans(tmp_path):
    for name in (
        "00/velodyne/0.bin",
        "00/poses.txt",
        "old/names.txt",
        "old/objects.csv",
        "old/scans/0.ply",
    ):
        write(tmp_path / name, "")
    assert list(plan([tmp_path], tmp_path / "new/scans")) == [tmp_path / "00/velodyne/0.bin"]


def test_a_scan_with_nothing_in_it_gives_empty_tables(run, tmp_path):
    np.save(tmp_path / "few.npy", np.float32([[0, 0, 0, 1], [np.nan, 0, 0, 1]]))
    assert discover(mink_openset.load(run), [tmp_path / "few.npy"], tmp_path / "out") == ({}, [])
    assert len((tmp_path / "out/objects.csv").read_text().splitlines()) == 1
    assert io.read(tmp_path / "out/scans/few.npy").fields["unknown_group"].tolist() == [0, 0]

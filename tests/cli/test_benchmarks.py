"""From a download to a submission, through the real commands."""

import json
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

import mink_openset
from tests import downloads

SMALL = "model.backbone=minkunet_small", "train.steps=2", "train.batch_size=2", "train.loaders=2"
SMALL = [f"--set={setting}" for setting in SMALL]


def journey(cli, folder, name, recipe, method):
    """Returns the scenes, and the summary, metrics and submission that the commands give."""
    scenes = downloads.WRITERS[name](folder / "raw")
    before = {path: path.stat().st_mtime_ns for path in (folder / "raw").rglob("*")}
    tool = Path(__file__).parents[2] / f"tools/preprocess_{name}.py"
    summary = json.loads(
        subprocess.check_output([sys.executable, tool, "raw", "data", "--json"], cwd=folder)
    )
    assert summary["points"] == sum(len(xyz) for xyz, _ in scenes.values())
    options = "--data=data", "--out=run", f"--set=openset.method={method}"
    cli("train", recipe, *options, *SMALL, cwd=folder)
    metrics = json.loads(cli("evaluate", "run", "--json", "--set=tta=2", cwd=folder).stdout)
    written = cli("submission", "run", cwd=folder, ok=name != "s3dis")
    assert before == {path: path.stat().st_mtime_ns for path in (folder / "raw").rglob("*")}
    if name == "s3dis":
        return summary, metrics, written.stderr
    assert "the server takes only all" in written.stderr
    with ZipFile(folder / "submission.zip") as archive:
        return summary, metrics, {name: archive.read(name) for name in archive.namelist()}


def predicted(folder, pattern):
    return mink_openset.load(folder / "run").predict(next(folder.glob(f"raw/**/{pattern}"))).labels


def test_s3dis(cli, tmp_path):
    summary, metrics, refusal = journey(cli, tmp_path, "s3dis", "s3dis-10-3", "raycam")
    assert (summary["classes"]["clutter"], summary["missing"]["Area_5"]) == (720, 67)
    assert (metrics["points"], len(metrics["iou"])) == ({"known": 720, "unknown": 480}, 10)
    assert "has no test server" in refusal


def test_scannet(cli, tmp_path):
    summary, metrics, files = journey(cli, tmp_path, "scannet", "scannet", "pointcam")
    assert summary["missing"] == {"train": 1200, "val": 311, "test": 99}
    assert metrics["points"] == {"known": 480, "unknown": 240}
    assert list(files) == ["scene0707_00.txt"]
    ids = [int(line) for line in files["scene0707_00.txt"].splitlines()]
    assert ids == predicted(tmp_path, "scene0707_00_vh_clean_2.ply").tolist()


def test_semantickitti(cli, tmp_path):
    summary, metrics, files = journey(cli, tmp_path, "semantickitti", "semantickitti", "none")
    assert (summary["classes"]["car"], summary["missing"]["00"]) == (720, 4539)
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["index.json"]
    assert metrics["points"] == {"known": 720, "unknown": 240}
    folders = ["sequences/", "sequences/11/", "sequences/11/predictions/"]
    assert list(files) == [*folders, *(f"{folders[2]}00000{i}.label" for i in (0, 1))]
    ids = np.frombuffer(files[f"{folders[2]}000001.label"], "<u4")
    assert np.array_equal(ids, predicted(tmp_path, "11/velodyne/000001.bin"))


def test_nuscenes(cli, tmp_path):
    summary, metrics, files = journey(cli, tmp_path, "nuscenes", "nuscenes", "raycam")
    assert summary["parts"] == {"train": 1, "val": 1, "test": 1}
    assert (metrics["points"], list(metrics["places"])) == (
        {"known": 720, "unknown": 240},
        ["scene-0003"],
    )
    raw = [
        None,
        9,
        14,
        16,
        17,
        18,
        21,
        2,
        12,
        22,
        23,
        24,
        25,
        26,
        27,
        28,
        30,
    ]  # by the server's number
    ids = [raw[number] for number in files.pop("lidarseg/test/d77_lidarseg.bin")]
    assert ids == predicted(tmp_path, "n015__LIDAR_TOP__77.pcd.bin").tolist()
    unused = dict.fromkeys(["use_camera", "use_radar", "use_map", "use_external"], False)
    assert json.loads(files.pop("test/submission.json")) == {"meta": {"use_lidar": True, **unused}}
    assert not files


def test_a_damaged_file_fails_the_command_and_spares_the_other_scenes(cli, tmp_path):
    downloads.s3dis(tmp_path / "raw")
    path = next(tmp_path.glob("raw/*/Area_5/*/Annotations/wall_2.txt"))
    path.write_text("1 2 3 4 5 6\n\n1 2 3 4\n")
    result = cli("preprocess", "S3DIS", "raw", "data", cwd=tmp_path, ok=False)
    assert result.stderr.splitlines()[-1].startswith(f"error: {path}: line 3 is '1 2 3 4'")
    assert "2,400 points in 2 scenes" in result.stdout
    assert "68 of 68 in Area_5" in result.stdout


def test_real_scans_have_the_official_evaluators_iou(cli, real_data, tmp_path):
    source = real_data / "semantickitti"
    cli("preprocess", "semantickitti", source, "data", cwd=tmp_path)
    longer = "--set=train.steps=20", "--set=train.crop_points=8000", "--set=data.unknown=[]"
    trained = cli(
        "train", "semantickitti", "--data=data", "--out=run", *SMALL, *longer, cwd=tmp_path
    )
    assert "lacks 05, 09" in trained.stderr
    cli("submission", "run", "--split=val", cwd=tmp_path)

    # The evaluator's learning map. It drops the points whose truth maps to 0.
    groups = "10 252,11,15,18 258,13 16 20 256 257 259,30 254,31 253,32 255,40 60,44,48,49,50,51,70,71,72,80,81"  # noqa: E501
    learning_map = np.zeros(260, int)
    for number, group in enumerate(groups.split(","), 1):
        learning_map[list(map(int, group.split()))] = number
    paths = sorted(source.glob("sequences/08/labels/*.label"))
    with ZipFile(tmp_path / "submission.zip") as archive:
        sent = b"".join(archive.read(f"sequences/08/predictions/{path.name}") for path in paths)
    truth, found = (
        learning_map[np.frombuffer(words, "<u4") & 0xFFFF]
        for words in (b"".join(map(Path.read_bytes, paths)), sent)
    )
    official = [
        100
        * np.sum((truth == c) & (found == c))
        / (np.sum(((truth == c) | (found == c)) & (truth > 0)) + 1e-15)
        for c in range(1, 20)
    ]
    ours = json.loads((tmp_path / "run/metrics.json").read_text())["iou"].values()
    assert [iou or 0 for iou in ours] == pytest.approx(official, abs=1e-9)
    assert max(official) > 20

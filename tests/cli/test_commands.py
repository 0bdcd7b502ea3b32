import json
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from plyfile import PlyData
from sklearn import metrics

ADDED = ("predicted_class", "confidence", "unknown_score", "is_unknown")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_one_line(result, *words):
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert all(str(word) in line for word in words), line


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "mink_openset", "train", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "--resume" in result.stdout
    assert not imported & {"torch", "numba", "numpy"}


def test_training_learns_and_the_command_that_it_suggests_works(cli, training, run, recipe):
    assert json.loads((run / "metrics.json").read_text())["iou"]["ground"] > 85
    assert "\x1b" not in training.stderr + training.stdout
    (suggestion,) = (line for line in training.stdout.splitlines() if " predict " in line)
    cli(*shlex.split(suggestion)[1:], cwd=recipe.parent)
    predicted = (recipe.parent / "labelled/scan.ply").read_bytes()
    assert predicted == (run / "example/scan.labelled.ply").read_bytes()


def test_evaluate_agrees_with_scikit_learn_on_the_predicted_files(cli, run, scan, tmp_path):
    cli("predict", run, scan.parent, "--out", tmp_path)
    points = np.concatenate([PlyData.read(p)["vertex"].data for p in sorted(tmp_path.iterdir())])
    raw = np.concatenate([np.fromfile(p, "<f4") for p in sorted(scan.parent.iterdir())])
    assert points.dtype.names == ("x", "y", "z", "intensity", *ADDED)
    assert np.column_stack([points[n] for n in points.dtype.names[:4]]).tobytes() == raw.tobytes()

    labels = sorted((scan.parents[1] / "labels").iterdir())
    codes = np.concatenate([np.fromfile(path, "<u2")[::2] for path in labels])
    points, codes = points[codes != 7], codes[codes != 7]
    expected = {
        "miou": metrics.jaccard_score(codes, points[ADDED[0]], labels=[2, 64], average="macro"),
        "aupr": metrics.average_precision_score(codes == 9, points["unknown_score"]),
        "auroc": metrics.roc_auc_score(codes == 9, points["unknown_score"]),
    }
    figures = json.loads(cli("evaluate", run, "--json").stdout)
    assert {name: figures[name] / 100 for name in expected} == pytest.approx(expected)
    assert figures["classes"]["ball"]["auroc"] == pytest.approx(figures["auroc"])
    for name, code in ("ground", 2), ("post", 64), ("ball", 9):
        flags, own = points["is_unknown"][codes == code], figures["classes"][name]
        assert (own["points"], own["flagged"]) == (len(flags), pytest.approx(100 * flags.mean()))
    assert figures["auroc"] == figures["scorers"]["raycam"]["auroc"]
    assert figures == json.loads((run / "metrics.json").read_text())


def test_evaluate_needs_only_its_split_and_gives_null_for_the_undefined(cli, run, scan, tmp_path):
    shutil.copytree(scan.parents[1], tmp_path / "sequences/11")
    changes = "--set", "data.splits.test=[11]", "--set", "data.unknown=[]"
    result = cli("evaluate", run, "--data", tmp_path, "--split", "test", "--json", *changes)
    figures = json.loads(result.stdout)
    assert figures["miou"] > 80
    assert figures["auroc"] is figures["scorers"]["msp"]["aupr"] is None


def test_predict_takes_another_rate_and_goes_on_past_a_bad_file(cli, run, scan, tmp_path):
    (tmp_path / "a.bin").write_bytes(scan.read_bytes()[:-3])
    shutil.copy(scan, tmp_path / "b.bin")
    rate = "openset.false_alarm_rate=0.5"
    result = cli("predict", run, ".", "--set", rate, cwd=tmp_path, ok=False)
    assert result.stderr.startswith("error: a.bin: truncated")
    assert [path.name for path in (tmp_path / "labelled").iterdir()] == ["b.ply"]
    assert 0.4 < PlyData.read(tmp_path / "labelled/b.ply")["vertex"]["is_unknown"].mean() < 0.65


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--set", "train.step=3"], ["train.step", "steps"]),
        (["--set", "data.unknown=[lorry]"], ["lorry", "ground"]),
        (["--data", "nowhere"], ["nowhere", "--data"]),
        (["--set", "device=gpu"], ["device", "gpu"]),
    ],
)
def test_a_bad_argument_fails_in_one_line_and_leaves_nothing(
    cli, recipe, tmp_path, arguments, words
):
    assert_one_line(cli("train", recipe, *arguments, cwd=tmp_path, ok=False), *words)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["00/velodyne/000001.bin", "04/labels/000001.label"])
def test_a_short_file_stops_training_before_it_starts(cli, recipe, tmp_path, name):
    data = shutil.copytree(recipe.parent / "data", tmp_path / "data")
    path = data / "sequences" / name
    path.write_bytes(path.read_bytes()[:-4])
    assert_one_line(cli("train", recipe, "--data", data, cwd=tmp_path, ok=False), path, "truncated")
    assert not (tmp_path / "runs").exists()


def test_a_finished_run_is_never_touched(cli, recipe, run):
    before = snapshot(run)
    assert_one_line(cli("train", recipe, "--out", run, ok=False), run, "in use", "--out")
    cli("train", recipe, "--out", run, "--resume")
    assert snapshot(run) == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--out", "a.bin"], ["a.bin", ".ply"]),
        (["--set", "data.voxel_size=1"], ["data.voxel_size", "fixed by training"]),
        (["missing"], ["missing", "no such file"]),
    ],
)
def test_predict_fails_in_one_line(cli, run, scan, tmp_path, arguments, words):
    assert_one_line(cli("predict", run, scan, *arguments, cwd=tmp_path, ok=False), *words)
    assert not list(tmp_path.iterdir())

"""A newcomer's folder of objects, from `init` to `learn`."""

import csv
import json
import shutil

import numpy as np
import pytest
import trimesh
import yaml

import mink_openset
from mink_openset.errors import InputError
from mink_openset.inference.evaluation import evaluate_run
from mink_openset.inference.network import Network
from mink_openset.training.course import Course
from mink_openset.training.folder import RunFolder
from mink_openset.training.lessons import lesson
from mink_openset.training.run import train
from mink_openset.training.sampler import count_known
from tests.downloads import off_box, write

QUICK = "train.steps=60", "train.batch_size=8", "data.points=64"
SIZES = {"Rod": (1, 1, 9), "=plate": (9, 9, 1), "cube": (5, 5, 5), "wall": (9, 0.5, 9)}


def fill(folder, name, count=15):
    """Meshes and clouds, in metres and millimetres."""
    rng = np.random.default_rng(list(name.encode()))
    for number in range(count):
        size = SIZES[name] * rng.uniform(0.85, 1.15, 3) * 1000 ** (number % 2)
        write(path := folder / name / f"{number}.off", off_box(size))
        if number % 3 == 0:
            np.savetxt(path.with_suffix(".xyz"), trimesh.load(path).sample(300))
            path.unlink()


@pytest.fixture(scope="module")
def home(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    for name in ("Rod", "=plate"):
        fill(folder / "parts", name)
    write(folder / "parts/Rod/broken.off", "OFF\n8 12 0\n1")
    shutil.copy(folder / "parts/Rod/1.off", folder / "parts/Rod/1 copy.off")
    notes = cli("init", "parts", cwd=folder).stderr
    assert "broken.off" in notes
    assert "is a copy of" in notes
    cli("train", "parts/recipe.yaml", *(f"--set={change}" for change in QUICK), cwd=folder)
    return folder


def test_init_holds_out_every_fifth_and_the_model_tells_the_classes_apart(home):
    card = yaml.safe_load((home / "parts/card.yaml").read_text())
    assert card["known"] == ["=plate", "Rod"]
    assert {name: len(files) for name, files in card["splits"].items()} == {"train": 24, "val": 6}
    metrics = json.loads((home / "runs/parts/metrics.json").read_text())
    assert (metrics["accuracy"], metrics["points"]["known"], metrics["auroc"]) == (100, 6, None)
    assert "6 objects of known classes" in (home / "runs/parts/report.html").read_text()


def test_predict_prints_and_writes_a_row_for_each_file(cli, home, tmp_path):
    fill(tmp_path, "=plate", 2), fill(tmp_path, "Rod", 1)
    write(tmp_path / "Rod/bad.stl", "solid")
    run = home / "runs/parts"
    for out in ("all.csv", "all.json"):
        result = cli("predict", run, ".", "--out", out, cwd=tmp_path, ok=False)
        assert result.stderr.count("error:") == 1
        assert "bad.stl" in result.stderr
    files = json.loads((tmp_path / "all.json").read_text())["files"]
    assert [(row["file"], row["class"]) for row in files] == [
        ("=plate/0.xyz", "=plate"),
        ("=plate/1.off", "=plate"),
        ("Rod/0.xyz", "Rod"),
    ]
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text().splitlines()))
    assert (rows[0]["file"], rows[0]["class"]) == ("'=plate/0.xyz", "'=plate")
    assert [float(row["unknown_score"]) for row in rows] == [row["unknown_score"] for row in files]
    assert [line.split(":")[0] for line in result.stdout.splitlines()] == [r["file"] for r in files]

    model = mink_openset.load(run)
    xyz = np.vstack([np.loadtxt(tmp_path / "Rod/0.xyz"), [np.nan] * 3])
    assert model.classify(xyz).score == pytest.approx(files[2]["unknown_score"], abs=0.05)
    assert model.predict(xyz).labels.tolist() == [1] * 300 + [-1]


def test_a_table_replaces_no_other_file(cli, home, tmp_path):
    write(mine := tmp_path / "mine.csv", "x,y,z\n")
    refused = cli("predict", home / "runs/parts", home / "parts", "--out", mine, ok=False)
    assert "is no table of classes" in refused.stderr
    assert mine.read_text() == "x,y,z\n"


def test_learn_adds_a_folder_of_objects_and_keeps_the_old_classes(cli, home, tmp_path):
    fill(tmp_path / "more", "wall")
    out = tmp_path / "learned"
    cli(
        "learn",
        home / "runs/parts",
        "--data",
        tmp_path / "more",
        "--out",
        out,
        "--set=train.steps=60",
    )
    metrics = json.loads((out / "metrics.json").read_text())
    assert (metrics["accuracy_new"], metrics["accuracy_old"]) == (100, None)
    for changes, counts in ({}, [3, 3, 0, 0]), ({"data.root": tmp_path / "more"}, [0, 0, 3, 0]):
        assert evaluate_run(out, "val", changes)[1].confusion.counts.sum(1).tolist() == counts
    model = mink_openset.load(out)
    assert model.scorer == "mahalanobis"
    old = [model.classify(path) for path in home.glob("parts/*/1?.off")]
    assert [found.name for found in old] == [found.source.split("/")[-2] for found in old]
    assert np.mean([found.is_unknown for found in old]) < 0.5


def test_calibrate_counts_the_objects_of_known_classes(cli, home, tmp_path):
    fill(tmp_path / "site", "Rod", 21), fill(tmp_path / "site", "cube", 3)
    done = cli("calibrate", home / "runs/parts", "--data=site", "--out=run", cwd=tmp_path)
    assert "Of 21 objects" in done.stdout
    assert done.stdout.splitlines()[2].endswith("flags 4.8%")


def test_calibrate_passes_over_a_readme_and_a_damaged_file(cli, home, tmp_path):
    fill(tmp_path / "site", "Rod", 20)
    write(tmp_path / "site/Rod/README.txt", "Rods"), write(tmp_path / "site/Rod/bad.off", "OFF")
    done = cli("calibrate", home / "runs/parts", "--data=site/Rod", "--out=run", cwd=tmp_path)
    assert "Of 20 objects" in done.stdout
    assert "bad.off" in done.stderr


def test_another_folder_is_judged_whole_and_its_other_classes_are_unknown(home, tmp_path):
    fill(tmp_path / "site", "Rod", 3), fill(tmp_path / "site", "cube", 2)
    shutil.copytree(home / "parts", tmp_path / "moved")
    for folder, expected in ("site", [0, 3, 2]), ("moved", [3, 3, 0]):
        _, evaluation = evaluate_run(home / "runs/parts", "val", {"data.root": tmp_path / folder})
        assert evaluation.confusion.counts.sum(1).tolist() == expected


def test_a_class_is_learned_from_its_own_folder_or_from_beside_the_old_ones(home, tmp_path):
    shutil.copytree(home / "parts", parts := tmp_path / "parts")
    fill(parts, "wall", 5)
    for folder, counts in (parts, [3, 3, 1]), (parts / "wall", [0, 0, 1]):
        config = lesson(home / "runs/parts", [], folder, {})
        course = Course.of(config, Network(config))
        assert config.learn.classes == ["wall"]
        assert count_known(course.scenes)[1].sum(0).astype(bool).tolist() == [False, False, True]
        assert (count_known(course.calibration)[1].sum(0) // 64).tolist() == counts


def test_a_lesson_with_few_objects_lowers_no_threshold(home, tmp_path):
    fill(tmp_path / "more", "wall", 5)
    config = lesson(home / "runs/parts", [], tmp_path / "more", {"train.steps": 10})
    train(config, RunFolder(tmp_path / "run"))
    old, new = (
        mink_openset.load(run).thresholds for run in (home / "runs/parts", tmp_path / "run")
    )
    assert all(new[name] >= old[name] for name in old)


@pytest.mark.parametrize(
    ("classes", "card", "cause"),
    [
        ([], None, "knows all its classes"),
        (["cone=7"], None, "leave the code out"),
        (["cone"], None, "no such class; (?!give)"),
        ([], "known: {ground: 2}", "a card for segmentation"),
    ],
)
def test_a_lesson_that_cannot_be_names_the_cause(home, tmp_path, classes, card, cause):
    fill(tmp_path, "Rod", 2)
    if card:
        write(tmp_path / "card.yaml", card)
    with pytest.raises(InputError, match=cause):
        lesson(home / "runs/parts", classes, tmp_path, {})


def test_view_judges_a_mesh_as_predict_does(cli, home, tmp_path):
    trimesh.creation.box((9, 9, 90)).export(mesh := tmp_path / "rod.ply")
    run = home / "runs/parts"
    shown = cli("view", mesh, "--run", run, "--screenshot", tmp_path / "rod.png").stdout
    assert f"This object scores {mink_openset.load(run).classify(mesh).score:.3g}," in shown


@pytest.mark.parametrize(
    ("changes", "rate"),
    [
        ({}, 0.002),
        ({"learn.method": "lwf"}, 0.0001),
        ({"learn.method": "lwf", "train.learning_rate": 0.01}, 0.01),
    ],
)
def test_a_lesson_that_rehearses_nothing_is_gentle(home, tmp_path, changes, rate):
    fill(tmp_path, "wall", 2)
    config = lesson(home / "runs/parts", [], tmp_path, changes)
    assert config.train.learning_rate == pytest.approx(rate)

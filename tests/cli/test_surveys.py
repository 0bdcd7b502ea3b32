"""A surveyor's way through: init, train, predict, on LAZ tiles in survey coordinates."""

import json
from functools import partial

import laspy
import numpy as np
import pyproj
import pytest
import yaml

import mink_openset
from mink_openset import io
from mink_openset.config import load_recipe
from mink_openset.data.inspection import Inspection
from mink_openset.data.proposal import Proposal
from mink_openset.data.split import Split
from mink_openset.data.tiles import TileSettings
from mink_openset.errors import InputError
from mink_openset.inference.labelling import label_files
from mink_openset.inference.model import Model
from mink_openset.io.shelf import Shelf

CORNER = np.array([700_000, 6_600_000, 120])


def landscape(width, seed=0):
    """Rows of x, y, z and class, 40 m deep: ground, flat roofs, round trees, and a little noise."""
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, (width, 40), (120 * width, 2))
    cell, within = np.divmod(xy, 20)
    is_roof = (cell.sum(1) % 2 == 0) & (np.abs(within - 10).max(1) < 6)
    is_tree = (cell.sum(1) % 2 == 1) & (np.linalg.norm(within - 10, axis=1) < 5)
    z = np.sin(xy[:, 0] / 30) + 6 * is_roof + rng.uniform(3, 9, len(xy)) * is_tree
    codes = np.select([rng.random(len(xy)) < 0.01, is_roof, is_tree], [7, 6, 5], 2)
    return np.column_stack([xy, z, codes])


def write(path, rows, corner=CORNER):
    header = laspy.LasHeader(version="1.4", point_format=7)
    header.scales, header.offsets = np.full(3, 0.01), corner
    header.add_crs(pyproj.CRS("EPSG:2154"))
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(rows), header=header))
    las.xyz, las.classification = rows[:, :3].round(2) + corner, rows[:, 3].astype("u1")
    las.intensity = (100 + 50 * np.sin(rows[:, 1] * 9) + rows[:, 0]).astype("u2")
    las.return_number, las.number_of_returns = np.ones(len(rows), "u1"), 1 + (rows[:, 3] == 5)
    las.withheld = np.arange(len(rows)) == 3
    path.parent.mkdir(exist_ok=True)
    las.write(path)
    return path


@pytest.fixture(scope="module")
def site(cli, tmp_path_factory):
    home, rows = tmp_path_factory.mktemp("site"), landscape(200)
    for i in range(5):
        write(home / "my tiles" / f"é [{3 * i % 5}].laz", rows[rows[:, 0] // 40 == i])
    (home / "my tiles/notes.txt").write_text("Flown in June.")
    said = cli("init", "my tiles", cwd=home)
    short = "--set=train.steps=50", "--set=train.crop_points=2000", "--set=device=cpu"
    cli("train", "my tiles/recipe.yaml", *short, cwd=home)
    return home, said


@pytest.fixture(scope="module")
def model(site):
    return Model.load(site[0] / "runs/my tiles", {"precision": "fp32"})


def test_init_finds_the_classes_the_features_and_a_split(site):
    home, said = site
    data = load_recipe(home / "my tiles/recipe.yaml", {}).data
    assert data.card.known == {"ground": [2], "high vegetation": [5], "building": [6]}
    assert data.card.ignored == {"low noise": [7]}
    assert data.features[-3:] == ["clearance", "intensity", "returns"]  # Its colour is all black.
    assert data.voxel_size == 0.5  # At 3 points a square metre, the eighth is 0.92 m away.
    assert [len(Split(data, name)) for name in ("train", "val")] == [4, 1]
    assert "high vegetation" in said.stdout
    assert (data.sensor, data.augment.relief) == ("aerial", 4)
    assert "notes.txt" in said.stderr
    assert json.loads((home / "runs/my tiles/metrics.json").read_text())["miou"] > 90
    with pytest.raises(InputError, match="never overwritten"):
        Proposal.of(home / "my tiles")


def test_a_lone_file_is_split_along_a_line(tmp_path):
    rows = landscape(200)
    write(tmp_path / "a.laz", rows)
    Proposal.of(tmp_path).write()
    data = load_recipe(tmp_path / "recipe.yaml", {}).data
    train, val = (len(Split(data, name).tiles(0)[0]()) for name in ("train", "val"))
    assert (train + val, val / len(rows)) == (len(rows), pytest.approx(0.2, abs=0.03))


def test_folders_named_for_the_splits_are_kept_to(tmp_path):
    for name in ("Train/a.csv", "Train/b.csv", "val/c.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.savetxt(
            tmp_path / name,
            landscape(20, ord(name[-5]))[::2],
            delimiter=";",
            header="X;Y;Z;scalar_Label",
        )
    card = yaml.safe_load(yaml.safe_dump(Proposal.of(tmp_path).card))
    assert card["splits"] == {"train": ["Train/a.csv", "Train/b.csv"], "val": ["val/c.csv"]}
    assert list(card["known"]) == ["class 2", "class 5", "class 6"]
    assert card["ignored"] == {"class 7": 7}  # It has too few points.


def test_tests_copies_and_unclassified_scans_stay_out_of_training(tmp_path):
    for seed, name in enumerate(("data/train/a", "data/test/b", "c")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / f"{name}.laz", landscape(40, seed))
    write(tmp_path / "twin.las", landscape(40, 2))
    write(tmp_path / "flight.laz", landscape(40, 3) * (1, 1, 1, 0))
    splits = Proposal.of(tmp_path).card["splits"]
    assert splits["test"] == ["data/test/b.laz"]
    assert sorted(splits["train"] + splits["val"]) == ["c.laz", "data/train/a.laz"]


def test_a_sweep_is_told_by_its_crowding_around_the_origin(tmp_path):
    up, around = np.radians(np.mgrid[2:20:0.5, 0:360:0.5]).reshape(2, -1)
    xyz = np.c_[np.cos(around) / np.tan(up), np.sin(around) / np.tan(up), -np.ones(len(up))]
    for shift, sensor in (0, "spinning"), (500, "stations"):
        np.savez(tmp_path / "a", points=xyz + shift, label=np.ones(len(xyz)))
        assert Inspection.of(tmp_path / "a.npz").sensor == sensor


def test_the_spacing_does_not_depend_on_the_order_of_the_points(tmp_path, monkeypatch):
    monkeypatch.setattr(io, "chunks", partial(io.chunks, size=5000))
    rows = landscape(400)
    for order in (rows, rows[rows[:, 0].argsort()]):
        assert Inspection.of(write(tmp_path / "a.laz", order)).spacing == pytest.approx(0.95, 0.15)


def test_a_prediction_is_the_input_and_classify_spares_noise(cli, site, tmp_path):
    before = laspy.read(write(tmp_path / "flight/a.laz", landscape(60, seed=1)))
    for name, options in ("kept", []), ("classified", ["--classify"]):
        cli("predict", site[0] / "runs/my tiles", "flight", "--out", name, *options, cwd=tmp_path)
    kept, classified = (laspy.read(tmp_path / name / "a.laz") for name in ("kept", "classified"))
    for name in before.points.array.dtype.names:
        assert np.array_equal(kept.points.array[name], before.points.array[name])
    assert kept.header.parse_crs() == before.header.parse_crs()
    assert np.mean(kept.predicted_class == before.classification) > 0.95

    expected = np.where(kept.is_unknown, 1, kept.predicted_class)
    spared = (before.classification == 7) | (np.arange(len(expected)) == 3)
    assert np.array_equal(
        classified.classification, np.where(spared, before.classification, expected)
    )
    assert 1 in classified.classification


def agreement(labels, flags, expected):
    return min(np.mean(labels == expected.labels), np.mean(flags == expected.is_unknown))


def test_moving_a_survey_changes_nothing(model, tmp_path):
    rows = landscape(100, seed=2)
    here = model.predict(write(tmp_path / "a.laz", rows))
    there = model.predict(
        write(tmp_path / "b.laz", rows, CORNER + np.array([-3e6 + 0.37, 2e6, 55.5]))
    )
    np.testing.assert_allclose(there.scores, here.scores, atol=5e-3)


def test_tiles_give_the_answers_of_the_whole(site, model, tmp_path):
    path = write(tmp_path / "a.laz", np.vstack([landscape(600, seed=3), [900, 3000, -700, 7]]))
    tiled = Model.load(site[0] / "runs/my tiles", {"precision": "fp32", "tiles.points": 25_000})
    sizes, judge = [], tiled.network.judge
    tiled.network.judge = lambda scene: sizes.append(len(scene)) or judge(scene)
    parts = list(tiled.stream(Shelf(io.chunks(path, 7000))))
    assert len(sizes) >= 4
    assert max(sizes) < 30_000
    labels, flags = (
        np.concatenate([vars(p)[name] for p in parts]) for name in ("labels", "is_unknown")
    )
    assert agreement(labels, flags, model.predict(path)) > 0.999


def test_each_point_of_a_large_scan_is_counted_once(site, tmp_path):
    rows = landscape(600)
    write(tmp_path / "a.laz", rows)
    changes = {"data.root": tmp_path, "data.splits.val": "a.laz"}
    data = load_recipe(site[0] / "my tiles/recipe.yaml", changes).data
    tiles = [tile() for tile in Split(data, "val", TileSettings(points=25_000)).tiles(0)]
    assert sum(map(len, tiles)) > len(rows)
    assert sum((tile.labels >= 0).sum() for tile in tiles) == (rows[:, 3] != 7).sum()


def test_no_seam_follows_a_files_edge(model, tmp_path):
    rows = landscape(240, seed=4)
    part = (rows[:, 0] > 70) * 1 + (rows[:, 0] > 150) + 3 * (rows[:, 1] > 11)
    paths = [write(tmp_path / f"in/{i}.laz", rows[part == i]) for i in range(6)]
    (tmp_path / "in/6.laz").write_bytes(paths[0].read_bytes()[:-50])
    jobs = {path: tmp_path / path.name for path in [*paths, tmp_path / "in/6.laz"]}
    *_, failure = label_files(model, jobs, classify=False)
    assert isinstance(failure, InputError)

    whole = model.predict(write(tmp_path / "whole.laz", rows[part.argsort(kind="stable")]))
    scores = np.concatenate([laspy.read(jobs[path]).unknown_score for path in paths])
    alone = np.concatenate([model.predict(path).scores for path in paths])
    assert np.abs(scores - whole.scores).max() < 0.05 < np.abs(alone - whole.scores).max()


def test_scans_of_the_same_ground_are_predicted_apart(model, tmp_path):
    paths = [write(tmp_path / f"in/{seed}.laz", landscape(60, seed)) for seed in range(2)]
    list(label_files(model, {path: tmp_path / path.name for path in paths}, classify=False))
    assert np.array_equal(
        laspy.read(tmp_path / "1.laz").unknown_score, model.predict(paths[1]).scores
    )


def test_an_array_takes_its_returns(site, tmp_path):
    las = laspy.read(path := write(tmp_path / "a.laz", landscape(40)))
    model, returns = (
        mink_openset.load(site[0] / "runs/my tiles"),
        np.c_[las.return_number, las.number_of_returns],
    )
    found = model.predict(las.xyz, intensity=las.intensity, returns=returns)
    assert np.array_equal(found.scores, model.predict(path).scores)
    with pytest.raises(InputError, match="return_number"):
        model.predict(las.xyz, intensity=las.intensity)

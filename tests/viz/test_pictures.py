import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import mink_openset
from mink_openset import io
from mink_openset.data.rooms import generate_room
from mink_openset.data.scene import IGNORED, UNKNOWN, Scene
from mink_openset.inference.legend import Legend
from mink_openset.io.cloud import PointCloud
from mink_openset.viz import palette, views
from mink_openset.viz.exhibit import Exhibit
from mink_openset.viz.framing import Framing
from mink_openset.viz.pictures import legend, picture
from mink_openset.viz.rendering import Canvas
from mink_openset.viz.thinning import thin

LEGEND = Legend(known={"a": [2], "b": [5]}, scorer="upe", threshold=0.5)


def prediction(xyz, scores):
    added = {"predicted_class": np.full(len(xyz), 2), "unknown_score": scores}
    return PointCloud.from_arrays(xyz).with_fields(added | {"is_unknown": 1 * (scores > 0.5)})


@given(st.integers(1, 3000), st.integers(8, 500), st.floats(0, 100), st.booleans())
def test_thinning_keeps_the_highest_score_of_every_cell(points, most, guess, doubled):
    rng = np.random.default_rng(points)
    xyz, scores = rng.normal(0, 9, (3, points)), rng.random(points, np.float32)
    xyz = xyz[:, np.arange(points) % 3].copy() if doubled else xyz
    rows, cell = thin(xyz, scores, most, guess)
    assert len(rows) <= most
    if points > most:
        cells = np.unique(np.floor(xyz.T / cell), axis=0, return_inverse=True)[1]
        assert sorted(scores[rows]) == sorted(scores[cells == c].max() for c in set(cells))


def test_a_small_unknown_object_outlives_thinning_and_every_point_is_counted(rng):
    xyz, scores = rng.uniform(0, (500, 500, 1), (200_000, 3)), rng.uniform(0, 0.4, 200_000)
    xyz[777:780], scores[777:780] = (250, 250, 0.5), 0.9
    parts = [
        prediction(xyz[i : i + 50_000], scores[i : i + 50_000]) for i in range(0, 200_000, 50_000)
    ]
    exhibit = Exhibit.of(parts, len(xyz), most=2000)
    assert 1000 < len(exhibit.scene) <= 2000
    assert np.count_nonzero(exhibit.scores > 0.5) == 1
    assert "flags 3 of 200,000 points" in views.flagged(exhibit, exhibit.legend.threshold)


def test_survey_coordinates_and_a_stray_point_leave_the_view_filled(rng):
    xyz = rng.uniform(0, (60, 30, 2), (20_000, 3))
    xyz[:2], xyz[2:1000] = [(900, 400, 0), (0, 0, -1000)], (-7e5, -66e5, -90)
    exhibit = Exhibit.of(
        [prediction(xyz + np.array([7e5, 66e5, 90]), np.zeros(len(xyz)))], len(xyz)
    )
    inked = Canvas(exhibit.scene.xyz, 400).paint(np.zeros((len(xyz), 3))).max(2) < 128
    assert inked.mean() > 0.4
    assert not inked[[0, -1]].any()
    assert not inked[:, [0, -1]].any()


def test_a_nearer_point_hides_a_farther_one_and_up_is_up(rng):
    ground = rng.uniform((-5, -5, 0), (5, 5, 0), (30_000, 3))
    xyz = np.vstack([ground, ground[:3000] / 4 + (0, 0, 1.5)]).astype(np.float32)
    colors = np.repeat([[0, 0, 255], [255, 0, 0]], [30_000, 3000], 0)
    image = Canvas(xyz, 300).paint(colors).astype(int)
    red, blue = (np.argwhere(image[..., i] - image[..., 2 - i] > 100) for i in (0, 2))
    assert red[:, 0].mean() < blue[:, 0].mean()
    assert image[*red.mean(0).astype(int), 2] == 0


@pytest.mark.parametrize("number", range(4))
def test_a_room_is_opened_and_its_furniture_stays(number):
    room = generate_room(number)
    shell, labels = Framing.of(room.xyz().T.astype("f4")).shell, room.fields["label"]
    assert shell[labels == 0].all()
    assert 0.3 < shell[labels == 2].mean() < 0.85
    assert shell[labels == 1].mean() < 0.01
    assert shell[labels >= 8].mean() < 0.2


def test_a_flat_roof_is_no_ceiling(rng):
    xyz = rng.uniform(0, (50, 50, 0.05), (9000, 3)).astype("f4")
    xyz[(np.abs(xyz[:, :2] - 25) < 22).all(1), 2] += 6
    assert not Framing.of(xyz).shell.any()


def test_each_kind_of_error_has_its_colour():
    labels = np.array([0, 0, 0, UNKNOWN, UNKNOWN - 1, IGNORED])
    predicted, scores = np.array([0, 1, 0, 0, 0, 0]), np.array([0, 0, 1, 1, 0.5, 1])
    painting = views.errors(
        Exhibit(Scene(np.eye(6, 3), labels), predicted, scores, scores, LEGEND), 0.5
    )
    kinds = "right", "wrong class", "false alarm", "unknown, found", "unknown, missed", "not judged"
    assert np.array_equal(
        painting.colors, palette.rgb([dict(painting.swatches)[kind] for kind in kinds])
    )
    assert "flags 3 of 6 points" in painting.note


@pytest.mark.parametrize("xyz", [np.zeros((1, 3)), np.ones((9, 3)), np.outer(range(9), [0, 0, 1])])
def test_a_degenerate_scan_is_drawn(xyz):
    exhibit = Exhibit.of([prediction(xyz.astype(float), np.ones(len(xyz)))], len(xyz))
    paintings = [
        view(exhibit, exhibit.legend.threshold) for view in views.available(exhibit).values()
    ]
    assert "(100.0%)" in paintings[0].note
    assert picture(exhibit.scene.xyz, paintings, 600).startswith(b"\x89PNG")


def test_a_legend_takes_any_names_and_any_number():
    swatches = [(rf"$\frac{{{i}$ 樹 " * 9, "#ff0000") for i in range(90)]
    image = legend(views.Painting("$_$", np.empty(0), swatches), 333, 401)
    assert image.shape == (401, 333, 3)
    assert (image == (255, 0, 0)).all(2).any()


@pytest.mark.parametrize("suffix", io.WRITTEN)
def test_a_prediction_in_any_format_shows_the_same(run, tmp_path, suffix):
    model = mink_openset.load(run)
    result = model.predict(run / "example/scan.ply")
    result.save(tmp_path / f"a{suffix}")
    exhibit, expected = (
        Exhibit.read(tmp_path / f"a{suffix}", None, {}),
        Exhibit.read(run / "example/scan.ply", run, {}),
    )
    assert np.array_equal(exhibit.scores > exhibit.legend.threshold, result.is_unknown)
    assert np.array_equal(views.predicted(exhibit, 0).colors, views.predicted(expected, 0).colors)
    assert list(views.available(exhibit)) == list(views.VIEWS)
    if suffix in (".las", ".laz", ".ply", ".pcd"):
        assert exhibit.legend == model.legend
        assert list(dict(views.truth(exhibit, 0).swatches)) == [
            "ground",
            "post",
            "unknown",
            "ignored",
        ]


def test_written_classes_do_not_pass_for_the_truth(run, scan, tmp_path):
    model = mink_openset.load(run)
    model.legend = model.legend.model_copy(update={"label_field": "classification"})
    model.predict(scan).save(tmp_path / "a.laz", classify=True)
    model.predict(tmp_path / "a.laz").save(tmp_path / "b.laz")
    for name in ("a.laz", "b.laz"):
        assert "errors" not in views.available(Exhibit.read(tmp_path / name, None, {}))


def without_open3d(tmp_path, *arguments):
    (tmp_path / "open3d.py").write_text("import no_such_module")
    tool = Path(__file__).parents[2] / "tools/visualize_scores.py"
    variables = {k: v for k, v in os.environ.items() if "DISPLAY" not in k} | {
        "PYTHONPATH": tmp_path
    }
    command = [sys.executable, tool, *arguments]
    return subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)


def test_a_screenshot_needs_neither_a_display_nor_open3d(run, scan, tmp_path):
    result = without_open3d(
        tmp_path, scan, "--run", run, "--view", "Class", "--screenshot", "a.png"
    )
    assert "of 2,070 points" in result.stdout
    image = np.asarray(Image.open(tmp_path / "a.png"))
    for color in palette.of_classes({"ground": [2], "post": [64]}).values():
        assert (image[:, -400:] == palette.rgb([color])).all(2).sum() > 300  # Its swatch.
    assert (image[:, :1500] < 250).any(2).mean() > 0.05


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], ["pip install", "[viewer]", "--screenshot"]),
        (["--screenshot", "a.png"], ["unknown_score", "--run"]),
        (["--screenshot", "a.ply"], ["a.ply", ".png"]),
        (["--view", "scores"], ["did you mean 'score'"]),
    ],
)
def test_view_fails_in_one_line(scan, tmp_path, arguments, words):
    result = without_open3d(tmp_path, scan, *arguments)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert all(word in line for word in words)

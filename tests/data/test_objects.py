from itertools import product

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from mink_openset import io
from mink_openset.config import load_recipe
from mink_openset.data.objects.proposal import by_class, holds_objects, propose_card
from mink_openset.data.objects.shapes import generate_shape
from mink_openset.data.objects.wholes import whole_scene
from mink_openset.data.proposal import Proposal
from mink_openset.data.split import Split
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud
from mink_openset.io.meshes import object_chunks
from mink_openset.io.shelf import Shelf
from tests import downloads


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    downloads.objects(folder := tmp_path_factory.mktemp("objects"))
    return folder


def members(recipe, root, name, training=False):
    """The class of each object, and how many times as tall as wide it is."""
    split = Split(load_recipe(recipe, {"data.root": root}).data, name, training=training)
    names = {label: name for name, label in split.card.labels.items()}
    scenes = [split.tiles(number)[0]() for number in range(len(split))]
    return [(names[s.labels[0]], np.ptp(s.xyz[:, 2]) / np.ptp(s.xyz[:, 0])) for s in scenes]


@pytest.mark.parametrize(
    ("recipe", "count", "name", "height"),
    [
        ("modelnet40", 40, "flower_pot", 2 + 15),
        ("scanobjectnn", 15, "bed", 2 + 10),
        ("modelnet10", 10, "desk", 503 / 90),
    ],
)
def test_a_download_gives_upright_objects_of_the_right_class(root, recipe, count, name, height):
    found = members(recipe, root, "val")
    assert len(found) == count
    assert dict(found)[name] == pytest.approx(height, rel=0.04)


@pytest.mark.parametrize("inside", ["ModelNet10", "h5_files", "h5_files/main_split"])
def test_the_folder_may_be_the_download_itself(root, inside):
    recipe = "modelnet10" if inside == "ModelNet10" else "scanobjectnn"
    assert members(recipe, root / inside, "val") == members(recipe, root, "val")


def test_3dos_trains_on_models_and_tests_on_every_scan(root):
    training = sorted(name for name, _ in members("3dos-sr2", root, "train", training=True))
    assert training == ["bed", "monitor", "table", "table", "toilet"]
    names = [name for name, _ in members("3dos-sr1", root, "val")]
    assert (len(names), names.count("table"), names.count("bookshelf")) == (30, 4, 2)


def test_a_missing_or_damaged_download_is_named(tmp_path):
    with pytest.raises(InputError, match=r"lacks modelnet40/test \(ply_data_test"):
        members("modelnet40", tmp_path, "val")
    (tmp_path / "ply_data_test0.h5").write_text("<html>")
    with pytest.raises(InputError, match=r"ply_data_test0\.h5: truncated"):
        members("modelnet40", tmp_path, "val")


@pytest.mark.parametrize("suffix", [".off", ".obj", ".stl", ".ply", ".glb", ".gltf", ".OBJ"])
def test_a_mesh_is_sampled_by_area(tmp_path, suffix):
    box = trimesh.creation.box((1, 1, 8))
    if ".gl" in suffix:
        box = trimesh.Scene(trimesh.creation.box((1, 8, 1)))
    box.export(path := tmp_path / f"box{suffix}", suffix[1:].lower())
    (cloud,) = object_chunks(path)
    reach = np.abs(cloud.xyz().T) / (0.5, 0.5, 4)
    assert reach.max(1) == pytest.approx(1)
    assert np.mean(reach[:, 2] > 0.99999) == pytest.approx(2 / 34, abs=0.01)


def test_a_cloud_in_a_mesh_format_keeps_its_points(tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 2 3\nv 4 4 4\n")
    io.write(next(object_chunks(tmp_path / "a.obj")), tmp_path / "a.ply")
    assert next(object_chunks(tmp_path / "a.ply")).xyz().T.tolist() == [
        [0, 0, 0],
        [1, 2, 3],
        [4, 4, 4],
    ]


@pytest.mark.parametrize("text", ["", "OFF\n8 12 0\n0 0", "<html>"])
@pytest.mark.parametrize("suffix", [".off", ".obj", ".stl"])
def test_a_damaged_mesh_is_named(tmp_path, text, suffix):
    (path := tmp_path / f"bad{suffix}").write_text(text)
    with pytest.raises(InputError, match=r"bad\."):
        list(object_chunks(path))


@given(st.integers(0, 99), st.sampled_from([1e-3, 1, 1e3]), st.sampled_from([0, 6e6]))
def test_an_objects_unit_and_place_do_not_matter(number, scale, shift):
    cloud = generate_shape(number)
    moved = PointCloud.from_arrays(cloud.xyz().T * scale + shift)
    ours, theirs = (whole_scene(Shelf([each]), (), 64).xyz for each in (cloud, moved))
    assert np.linalg.norm(ours, axis=1).max() == pytest.approx(1)
    assert theirs == pytest.approx(ours, abs=1e-4)


def test_a_stray_point_does_not_shrink_an_object(rng):
    xyz = np.vstack([rng.random((50, 3)), [1000, 0, 0], [np.nan, 0, 0]])
    assert whole_scene(Shelf([PointCloud.from_arrays(xyz)]), (), 64).xyz.std(0).min() > 0.2
    with pytest.raises(InputError, match="no shape"):
        whole_scene(Shelf([PointCloud.from_arrays(np.ones((9, 3)))]), (), 64)


@pytest.mark.parametrize("pattern", ["{split}/{name}/1.off", "{name}/{split}/deeper/1.off"])
def test_folders_named_for_splits_are_kept_to(tmp_path, pattern):
    files = {}
    for size, (split, name) in enumerate(product(["Train", "val", "test"], ["Car", "boat"]), 2):
        files.setdefault(split.lower(), set()).add(file := pattern.format(split=split, name=name))
        downloads.write(tmp_path / file, downloads.off_box((1, 1, size)))
    card = propose_card(tmp_path, by_class(tmp_path))
    assert card["known"] == ["Car", "boat"]
    assert {split: set(own) for split, own in card["splits"].items()} == files


def test_a_note_names_an_object_in_no_folder(tmp_path, capsys):
    for size, name in enumerate(["car/1.off", "car/2.off", "stray.off"], 2):
        downloads.write(tmp_path / name, downloads.off_box((1, 1, size)))
    assert propose_card(tmp_path, by_class(tmp_path))["known"] == ["car"]
    assert "stray.off: in no class's folder" in capsys.readouterr().err


def test_a_train_may_be_a_class(tmp_path):
    for size, (name, number) in enumerate(product(["car", "train"], [1, 2]), 2):
        downloads.write(tmp_path / f"{name}/{number}.off", downloads.off_box((1, 1, size)))
    assert propose_card(tmp_path, by_class(tmp_path))["splits"]["val"] == [
        "car/2.off",
        "train/2.off",
    ]


def test_a_runs_example_is_no_class_and_a_users_own_config_hides_nothing(tmp_path):
    names = "car/1.off", "car/2.off", "boat/1.off", "boat/2.off", "runs/a/example/scan.off"
    for size, name in enumerate(names, 2):
        downloads.write(tmp_path / name, downloads.off_box((1, 1, size)))
    for folder in ("", "runs/a"):
        downloads.write(tmp_path / folder / "config.yaml", "")
    assert propose_card(tmp_path, by_class(tmp_path))["known"] == ["boat", "car"]


def test_a_class_with_nothing_to_train_on_is_unknown(tmp_path):
    for size, name in enumerate(["train/car/1.off", "train/car/2.off", "test/boat/1.off"], 2):
        downloads.write(tmp_path / name, downloads.off_box((1, 1, size)))
    card = propose_card(tmp_path, by_class(tmp_path))
    assert (card["known"], card["unknown"]) == (["car"], ["boat"])


def test_a_folder_around_the_classes_is_named(tmp_path):
    for size, name in enumerate(["export/car/1.off", "export/boat/1.off"], 2):
        downloads.write(tmp_path / name, downloads.off_box((1, 1, size)))
    with pytest.raises(InputError, match="has one class, 'export'"):
        Proposal.of(tmp_path)


def test_objects_whose_points_have_labels_can_be_asked_for(tmp_path, rng):
    for name, number in product(["oak", "pine"], range(2)):
        cloud = PointCloud.from_arrays(rng.random((99, 3)))
        io.write(cloud.with_fields({"label": np.arange(99) % 2}), tmp_path / f"{name}/{number}.ply")
    assert not holds_objects(tmp_path)
    assert Proposal.of(tmp_path, objects=True).card["known"] == ["oak", "pine"]


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".glb"])
def test_a_mesh_keeps_its_colour(tmp_path, suffix):
    (box := trimesh.creation.box()).visual.vertex_colors = 255, 0, 51
    box.export(path := tmp_path / f"box{suffix}")
    color = whole_scene(Shelf(object_chunks(path)), ["color"], 64).color
    assert color == pytest.approx(np.tile([1, 0, 0.2], (64, 1)), abs=0.01)

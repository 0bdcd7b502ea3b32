import json
import shutil
from unittest.mock import patch

import numpy as np
import pytest

from mink_openset.config import load_recipe
from mink_openset.data.public import BENCHMARKS, arrays
from mink_openset.data.public.nuscenes import VAL
from mink_openset.data.public.preparation import prepare, summary
from mink_openset.data.sources import Public
from mink_openset.data.split import Split
from mink_openset.errors import InputError
from mink_openset.training.sampler import count_known
from tests import downloads


@pytest.fixture
def raw(tmp_path):
    return tmp_path / "raw"


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


def contents(name, folder):
    source = Public(BENCHMARKS[name], folder, "label")
    return {scan.name: source.benchmark.read(source.root, scan) for scan in source.scans.values()}


def split(recipe, folder, name="train", **changes):
    return Split(load_recipe(recipe, {"data.root": folder, **changes}).data, name)


@pytest.mark.parametrize("prepared", [True, False])
@pytest.mark.parametrize("name", BENCHMARKS)
def test_every_point_keeps_its_place_and_its_label(name, prepared, raw, data):
    scenes = downloads.WRITERS[name](raw)
    assert not prepare(BENCHMARKS[name], raw, data).damaged
    found = contents(name, data if prepared else raw)
    assert found.keys() == scenes.keys()
    for scene, (xyz, labels) in scenes.items():
        assert np.array_equal(found[scene].xyz().T, np.float32(xyz))
        assert np.array_equal(found[scene].fields.get("label"), labels)


def test_prepared_scenes_are_plain_arrays_with_their_instances(raw, data, tmp_path):
    downloads.s3dis(raw)
    prepare(BENCHMARKS["s3dis"], raw, data)
    color, instance = (
        np.load(data / f"Area_5/hallway_6/{n}.npy", "r") for n in ("color", "instance")
    )
    assert (color == (185, 187, 182)).all()
    assert np.array_equal(instance, np.arange(5).repeat(240))
    downloads.scannet(tmp_path / "scannet")
    instance = contents("scannet", tmp_path / "scannet")["scene0011_00"].fields["instance"]
    assert np.array_equal(instance, np.repeat([0, 1, 2, 3, -1], 240))


def test_the_official_counts_add_up():
    totals = {name: sum(benchmark.parts.values()) for name, benchmark in BENCHMARKS.items()}
    assert totals == {"s3dis": 272, "scannet": 1613, "semantickitti": 43_552, "nuscenes": 40_157}
    assert len(VAL) == 150


def test_it_goes_on_where_it_was_stopped_and_redoes_only_what_changed(raw, data):
    scenes, benchmark, written = downloads.s3dis(raw), BENCHMARKS["s3dis"], []

    def write(cloud, root, name, real=arrays.write):
        if len(written) == 2:
            written.append("stopped")
            raise InputError("the disk is full")
        written.append(name)
        return real(cloud, root, name)

    with patch.object(arrays, "write", write), patch("numba.config.NUMBA_NUM_THREADS", 1):
        with pytest.raises(InputError, match="full"):
            prepare(benchmark, raw, data)
        with pytest.raises(InputError, match="not yet prepared"):
            contents("s3dis", data)
        with (data / "unfinished.jsonl").open("ab") as journal:
            journal.write(b'\n{"name": "Area_6/co')
        prepare(benchmark, raw, data)
        next(raw.glob("*/Area_5/*/Annotations/wall_2.txt")).write_text("1 2 3 4 5 6")
        shutil.rmtree(next(raw.glob("*/Area_1")))
        found = summary(benchmark, prepare(benchmark, raw, data))
    first, second, third = scenes
    assert written == [first, second, "stopped", third, second]
    assert (found["scenes"], found["points"]) == (3, 3600 - 239)


def test_a_damaged_array_is_written_again(raw, data):
    downloads.s3dis(raw)
    prepare(BENCHMARKS["s3dis"], raw, data)
    (data / "Area_1/office_1/color.npy").write_bytes(b"\x93NUMPY")
    prepare(BENCHMARKS["s3dis"], raw, data)
    assert len(contents("s3dis", data)["Area_1/office_1"]) == 1200


def test_no_room_shrinks_in_silence(raw, data, capsys):
    downloads.s3dis(raw)
    (root,) = raw.iterdir()
    first = root / "Area_1/office_1/Annotations/wall_2.txt"
    first.rename(first.with_name("Wall_2.TXT"))
    (root / "Area_5/hallway_6/hallway_6.txt").write_text("0 0 0 0 0 0\n" * 9999)
    shutil.rmtree(root / "Area_6/copyRoom_1/Annotations")
    (root / "Area_1").rename(root / "area_1")
    scans = prepare(BENCHMARKS["s3dis"], raw, data).scans
    assert sorted((scan.part, scan.points) for scan in scans) == [
        ("Area_1", 1200),
        ("Area_5", 1200),
    ]
    notes = capsys.readouterr().err
    assert "hallway_6 has far more points" in notes
    assert "copyRoom_1 has no Annotations" in notes


def test_scannet_scenes_wait_for_their_lists(raw, data, capsys):
    downloads.scannet(raw)
    (raw / "scannetv2_train.txt").rename(raw / "later")
    assert [s.part for s in prepare(BENCHMARKS["scannet"], raw, data).scans] == [
        "unlisted",
        "val",
        "test",
    ]
    assert "scannetv2_train.txt" in capsys.readouterr().err
    (raw / "later").rename(raw / "scannetv2_train.txt")
    prepare(BENCHMARKS["scannet"], raw, data)
    assert split("scannet", data).names == ["scene0000_00"]


@pytest.mark.parametrize(
    ("name", "pattern", "spoil", "message"),
    [
        ("s3dis", "wall_2.txt", lambda _: b"", "holds no point"),
        ("s3dis", "wall_2.txt", lambda text: text[:100] + b"x" + text[100:], "line 4 is"),
        ("scannet", "*0_vh_clean_2.ply", lambda data: data[:-99], "truncated"),
        ("scannet", "*.aggregation.json", lambda text: b"\n\n" + text[:-9], "line 3"),
        ("scannet", "*.aggregation.json", lambda t: t.replace(b"desk", b"dusk"), "'dusk' is not"),
        ("scannet", "*0000.segs.json", lambda text: text.replace(b"[0, ", b"["), "1,199 values"),
        ("semantickitti", "000000.label", lambda data: data[:-4], "1,199 labels"),
        ("semantickitti", "000000.label", lambda data: b"\7" + data[1:], "label code 7"),
        ("semantickitti", "000000.bin", lambda data: data[:-3], "truncated"),
        ("semantickitti", "000000.bin", lambda data: b"\xff" * 4 + data[4:], "point 1 has no"),
        ("nuscenes", "d1_lidarseg.bin", lambda data: data + b"\0", "1,201 labels"),
    ],
)
def test_damage_is_named(name, pattern, spoil, message, raw, data):
    scenes, path = downloads.WRITERS[name](raw), min(raw.rglob(pattern))
    path.write_bytes(spoil(path.read_bytes()))
    index = prepare(BENCHMARKS[name], raw, data)
    (damage,) = index.damaged
    assert message in damage
    assert path.stem in damage
    assert len(index.scans) == len(scenes) - 1


def test_scans_without_their_labels_are_counted(raw, data):
    downloads.semantickitti(raw)
    shutil.rmtree(raw / "dataset/sequences/08/labels")
    (raw / "dataset/sequences/00/labels/000000.label").unlink()
    benchmark = BENCHMARKS["semantickitti"]
    assert summary(benchmark, prepare(benchmark, raw / "dataset/sequences", data))[
        "unlabelled"
    ] == {"00": 1, "08": 1}
    assert len(split("semantickitti", data)) == 1
    with pytest.raises(InputError, match="has no labels; unpack"):
        split("semantickitti", data, "val").tiles(0)
    with pytest.raises(InputError, match="only the server has them"):
        split("semantickitti", data, "test").tiles(0)


def test_only_a_folder_of_its_own_is_written_to(raw, data):
    downloads.s3dis(raw)
    downloads.write(data / "notes.txt", "mine")
    with pytest.raises(InputError, match="inside the download"):
        prepare(BENCHMARKS["s3dis"], raw, raw / "prepared")
    with pytest.raises(InputError, match="in use for something else"):
        prepare(BENCHMARKS["s3dis"], raw, data)
    with pytest.raises(InputError, match="holds no sequences folder"):
        prepare(BENCHMARKS["semantickitti"], raw, data)


def test_an_index_says_when_it_no_longer_serves(raw, data):
    downloads.nuscenes(raw)
    prepare(BENCHMARKS["nuscenes"], raw, data)
    with pytest.raises(InputError, match="holds nuscenes, not s3dis"):
        contents("s3dis", data)
    raw.rename(raw.with_name("moved"))
    with pytest.raises(InputError, match="which is gone"):
        contents("nuscenes", data)
    (data / "index.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="has format version 2"):
        contents("nuscenes", data)


def test_the_index_counts_as_reading_does(raw, data):
    downloads.semantickitti(raw)
    prepare(BENCHMARKS["semantickitti"], raw, data)
    read = count_known(split("semantickitti", raw))[1]
    with patch.object(Split, "tiles", side_effect=AssertionError):
        assert np.array_equal(count_known(split("semantickitti", data))[1], read)


@pytest.mark.parametrize(
    ("entries", "count"),
    [("area_5", 1), ("Area_[16]", 2), (["Area_2", "area_1\\office_*"], 1), ("*/*_1", 2)],
)
def test_a_split_lists_parts_and_globs(raw, entries, count):
    downloads.s3dis(raw)
    assert len(split("s3dis-12-1", raw, **{"data.splits.train": entries})) == count
    for wrong in ["Area_2"], ["Area_1", "Area_7"]:
        with pytest.raises(InputError, match=f"no scan matches '{wrong[-1]}'"):
            split("s3dis-12-1", raw, **{"data.splits.train": wrong})


@pytest.mark.parametrize(
    ("recipe", "folder", "name", "stored", "classes"),
    [
        ("s3dis-12-1", "Area_1/WC_1", "segment", [[0], [12], [7]], ["ceiling", "clutter", "table"]),
        ("scannet", "train/scene0000_00", "segment20", [12, 19, -1], ["desk", "otherfurniture"]),
    ],
)
def test_pointcepts_folders_are_read_in_place(raw, recipe, folder, name, stored, classes):
    (raw / folder).mkdir(parents=True)
    values = {"coord": np.eye(3, dtype="f4"), "color": np.eye(3, dtype="u1"), "normal": np.eye(3)}
    for stem, array in (values | {name: np.int16(stored), "segment200": np.zeros(3)}).items():
        np.save(raw / folder / f"{stem}.npy", array)
    found = split(recipe, raw)
    known = list(found.card.known)
    assert [known[label] for label in found.tiles(0)[0]().labels if label >= 0] == classes

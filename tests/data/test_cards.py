import numpy as np
import pytest

from mink_openset.config import load_recipe
from mink_openset.data.card import Card
from mink_openset.data.scene import IGNORED, UNKNOWN
from mink_openset.data.settings import DataSettings
from mink_openset.data.split import Split
from mink_openset.errors import InputError

CARD = {"known": {"a": [6, 64], "b": 2}, "unknown": {"c": 9}, "ignored": {"d": 0}}


def test_sparse_codes_become_the_three_kinds_of_label():
    labels = Card.parse(CARD).encode(np.array([64, 2, 9, 0, 6], np.uint8), "scan")
    assert labels.tolist() == [0, 1, UNKNOWN, IGNORED, 0]


def test_a_blank_label_is_ignored():
    assert Card.parse(CARD).encode(np.array([2, np.nan]), "scan").tolist() == [1, IGNORED]


@pytest.mark.parametrize("code", [-3, 5, 99, 2.5])
def test_an_unlisted_code_is_named_with_its_file(code):
    with pytest.raises(InputError, match=f"scan.ply: label code {code} "):
        Card.parse(CARD).encode(np.array([2, code]), "scan.ply")


@pytest.mark.parametrize(("ignored", "named"), [({"d": 9}, "code 9"), ({"a": 1}, "class 'a'")])
def test_nothing_is_of_two_kinds(ignored, named):
    with pytest.raises(InputError, match=f"{named} is listed twice"):
        Card.parse(CARD | {"ignored": ignored})


def test_a_class_held_out_leaves_the_known_ones_and_no_other_joins_them():
    card = Card.parse(CARD).holding_out(["a"])
    assert card.encode(np.array([64, 2, 9, 0]), "scan").tolist() == [UNKNOWN, 0, IGNORED, IGNORED]


def test_semantickitti_is_read_in_place_without_its_instance_ids(recipe):
    split = Split(load_recipe(recipe, {"data.splits.val": [4, "00", "04"]}).data, "val")
    assert len(split) == 4
    assert np.unique(split.tiles(0)[0]().labels, return_counts=True)[1].tolist() == [
        150,
        20,
        1500,
        400,
    ]


def test_a_glob_takes_backslashes_and_any_case_of_the_extension(tmp_path):
    (tmp_path / "val").mkdir()
    for name in ("a.laz", "b.LAZ", "c.las"):
        (tmp_path / "val" / name).touch()
    data = DataSettings.parse({"card": CARD, "root": tmp_path, "splits": {"val": "val\\*.Laz"}})
    assert Split(data, "val").names == [str(tmp_path / "val" / n) for n in ("a.laz", "b.LAZ")]


def test_the_street_task_has_its_published_share_of_unknown_points(real_data):
    data = load_recipe("street", {"data.root": real_data / "semantickitti"}).data
    split = Split(data, "val")
    labels = np.concatenate([split.tiles(i)[0]().labels for i in range(len(split))])
    assert len(Split(data, "train")) == 24
    assert np.mean(labels[labels != IGNORED] <= UNKNOWN) == pytest.approx(0.027, abs=0.0005)


def test_spacing_thins_training_alone_to_a_point_in_each_cell(recipe):
    data = load_recipe(recipe, {"data.spacing": 0.5, "data.features": "offset"}).data
    whole, thin = (Split(data, "train", training=t).tiles(0)[0]() for t in (False, True))
    cells = np.unique(whole.xyz[whole.labels > UNKNOWN] // 0.5, axis=0)
    assert (len(whole), len(thin)) == (2070, len(cells))
    assert np.array_equal(np.unique(thin.xyz // 0.5, axis=0), cells)
    with pytest.raises(InputError, match=r"data\.spacing: the feature 'shape' counts points"):
        load_recipe(recipe, {"data.spacing": 0.5})

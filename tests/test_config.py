from pathlib import Path

import pytest

from mink_openset.config import Config, load_recipe
from mink_openset.documents import flatten, parse_assignments
from mink_openset.errors import InputError


def load(*assignments, recipe="street"):
    return load_recipe(recipe, parse_assignments(assignments))


def test_assignments_are_yaml_and_leave_the_rest_of_the_recipe():
    config = load("train.learning_rate=1e-3", "data.unknown=car", "data.splits.val=[08, 04]")
    assert config.train.learning_rate == 0.001
    assert list(config.data.task.unknown) == ["car"]
    assert config.data.task.splits == {
        "train": load().data.task.splits["train"],
        "val": ["08", "04"],
    }
    assert Config.parse(config.plain()) == config


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("train.stpes=3", "train.stpes: .* did you mean 'steps'"),
        ("data.voxel_size=1,000", "data.voxel_size: .*'1,000'"),
        ("train.steps=many", "train.steps: .*integer.*'many'"),
        ("train.steps=0", "train.steps: .*greater than 0"),
        ("data.voxel_size=.nan", "data.voxel_size: .*finite"),
        ("train.steps=20.000", "train.steps: write a whole number"),
        ("data.card.known.car=3:4", "known.car.*'3:4'"),
        ("data.card.known.car=yes", "known.car.*'yes'"),
        ("seed.a=1", "seed: "),
        ("seed", "KEY=VALUE"),
        ("data.splits.val=*.ply", "quote any glob"),
        ("data.splits.valid=[1]", "data.splits.valid.*'val'"),
        ("data.unknown=[cra]", "data.unknown: the card has no class 'cra'; did you mean 'car'"),
        ("data.card=nowhere.yaml", "nowhere.yaml: neither a file nor a shipped name"),
        ("model.backbone=minkunet34", "model.backbone: .*'minkunet34c'"),
        ("openset.scorer=best", "openset.scorer: .*maxlogit, msp"),
        ("openset.ups.beta_min=0.9", "beta_min is above beta_max"),
        ("openset.uss.share=0.2", "openset.uss: means nothing in segmentation"),
    ],
)
def test_a_wrong_setting_is_named(assignment, message):
    with pytest.raises(InputError, match=message):
        load(assignment)


@pytest.mark.parametrize("assignment", ["data.spacing=0.1", "openset.ups.cuts=2", "tiles.margin=1"])
def test_a_classifier_refuses_the_settings_of_scenes(assignment):
    with pytest.raises(InputError, match="means nothing in classification"):
        load(assignment, recipe="shapes")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = "\r\n# café\r\ndata:\r\n  card: rooms\r\n\r\n  root: é\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    config = load(recipe=tmp_path / "mine.yaml")
    assert (config.name, config.data.root) == ("mine", tmp_path / "é")


def test_a_card_and_a_recipe_read_the_same_however_they_are_typed(tmp_path):
    (tmp_path / "tidy.yaml").write_text("""
        name: site
        precision: fp32
        model: {backbone: minkunet14a}
        data:
          card: {label_field: Class, known: {Road: [1, 2], Tree: 5, Car: 6, Van: 7}}
          splits: {val: a.laz}
          features: [shape, color]
          unknown: [Car, Van]
          voxel_size: 0.25
    """)
    (tmp_path / "typed.yaml").write_text("""
        NAME: site
        Precision: FP32
        Model: {Backbone: MinkUNet14A}
        Data:
          Card:
            Label Field: Class
            Known: {Road: 1; 2, Tree: 5, Car: 6, Van: 7}
          Splits: {Val: a.laz}
          Features: Shape, Color
          Unknown: car, VAN
          voxel-size: 0,25
    """)
    tidy = load("train.steps=3", recipe=tmp_path / "tidy.yaml")
    typed = load("Train.Steps=3", recipe=tmp_path / "typed.yaml")
    assert typed.differences(tidy) == ["data.unknown"]
    assert typed.data.task == tidy.data.task
    assert typed.data.task.known == {"Road": [1, 2], "Tree": [5]}


def test_values_mean_what_they_look_like():
    typed = (
        "name=2024-05-01",
        "train.steps=0500",
        "data.card.known={no: 012}",
        "data.keep_unknown=On",
    )
    config = load(*typed)
    assert (config.name, config.train.steps) == ("2024-05-01", 500)
    assert (config.data.card.known, config.data.keep_unknown) == ({"no": [12]}, True)


def test_a_named_card_takes_changes():
    card = load("data.card.known.Lane=61", recipe="Street").data.card
    assert card.known == load().data.card.known | {"Lane": [61]}


def test_an_empty_key_takes_its_default_and_a_repeated_one_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("data: {card: rooms}\ntrain:\n")
    assert load(recipe=tmp_path / "a.yaml").train.steps == 1000
    (tmp_path / "a.yaml").write_text("data: {card: rooms}\nseed: 1\nseed: 2\n")
    with pytest.raises(InputError, match=r"line 3.*'seed' is given twice"):
        load(recipe=tmp_path / "a.yaml")


def test_the_docs_list_every_setting():
    page = (Path(__file__).parents[1] / "docs/settings.md").read_text(encoding="utf-8")
    keys = flatten(load().plain())
    assert [key for key in keys if f"`{key}`" not in page and ".card." not in key] == []

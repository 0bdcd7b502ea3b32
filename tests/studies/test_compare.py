import csv
import json
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
import yaml
from PIL import Image

from mink_openset.errors import InputError
from mink_openset.inference.evaluation import Judged
from mink_openset.inference.model import Model
from mink_openset.studies import tables
from mink_openset.studies.comparison import _telling_scene, compare
from mink_openset.studies.study import load_study
from mink_openset.viz import pictures

SHIPPED = sorted((Path(__file__).parents[2] / "configs/studies").glob("*.yaml"))


def write_study(folder, recipe, variants, **more):
    values = {"recipe": str(recipe), "variants": variants, **more}
    (folder / "mine.yaml").write_text(yaml.safe_dump(values, sort_keys=False))
    return str(folder / "mine.yaml")


def test_a_study_outlives_a_signal_reuses_its_runs_and_gives_their_means(cli, recipe, tmp_path):
    variants = {"Closed set": {"set": {"openset.method": "none"}, "scores": ["msp", "react"]}}
    variants |= {
        name: {"set": {"openset": {"method": name}}} for name in ("real", "mluc", "mcdropout")
    }
    study = write_study(tmp_path, recipe, variants, seeds=[0, 1], set={"train.steps": 3})
    command = [sys.executable, "-m", "mink_openset", "compare", study]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as first:
        next(line for line in first.stderr if "with real" in line)
        first.send_signal(signal.SIGTERM)
    out = tmp_path / "runs/mine"
    assert first.returncode
    assert not (out / "table.md").exists()

    finished = (out / "closed-set/seed0/model.safetensors").stat().st_mtime_ns
    printed = cli("compare", study, cwd=tmp_path).stdout
    assert (out / "closed-set/seed0/model.safetensors").stat().st_mtime_ns == finished
    assert printed.startswith((out / "table.md").read_text())

    rows = list(csv.DictReader((out / "table.csv").read_text().splitlines()))
    assert [row["Score"] for row in rows] == ["msp", "react", "real", "mluc", "mcdropout"]
    runs = [json.loads(path.read_text()) for path in out.glob("closed-set/*/metrics.json")]
    aurocs = [run["scorers"]["react"]["auroc"] for run in runs]
    found = float(rows[1]["AUROC"]), float(rows[1]["AUROC sd"])
    assert found == pytest.approx((np.mean(aurocs), np.std(aurocs, ddof=1)), abs=1e-3)
    assert float(rows[2]["parameters, k"]) - float(rows[0]["parameters, k"]) == pytest.approx(0.099)
    assert all(float(row["step, ms"]) > 0 for row in rows)
    for name in ("scene.png", "densities.png"):
        assert np.asarray(Image.open(out / name).convert("L")).std() > 10

    refused = cli("compare", study, "--set", "train.steps=4", cwd=tmp_path, ok=False)
    assert "train.steps" in refused.stderr


def test_a_study_of_learning_shares_its_base_and_follows_each_step(recipe, tmp_path):
    variants = {"BT": {"bound": "base"}, "paper": {"set": {"learn.method": "gft+upg"}}}
    common = {"train.steps": 4, "data.unknown": "ball", "openset.method": "background"}
    more = {"protocols": {"1-1": ["post"]}, "seeds": [0], "set": common}
    study = write_study(tmp_path, recipe, variants | {"JT": {"bound": "joint"}}, **more)
    compare(load_study(study, {}, out := tmp_path / "out"), out)
    folders = {path.parent.relative_to(out).as_posix() for path in out.rglob("metrics.json")}
    assert folders == {"1-1/base/seed0", "1-1/paper/seed0/step1", "jt/seed0"}
    base, *others = csv.DictReader((out / "table.csv").read_text().splitlines())
    assert (base["old"], base["new"], base["all"]) == ("100.0", "", "")
    for row in others:
        assert float(row["all"]) == pytest.approx(
            (float(row["old"]) + float(row["new"])) / 2, abs=2e-3
        )
    steps = [row[1:4] for row in csv.reader((out / "steps.csv").read_text().splitlines())]
    assert steps[2:5] == [
        ["paper", "0", "ground"],
        ["paper", "1", "ground"],
        ["paper", "1", "post"],
    ]


def test_each_panel_is_painted_by_its_own_score(recipe, scan, tmp_path):
    variants = {"a": {"scores": ["energy", "msp", "MSP"]}}
    study = write_study(tmp_path, recipe, variants, seeds=[0], set={"train.steps": 3})
    with patch.object(pictures, "sheet", wraps=pictures.sheet) as sheet:
        compare(load_study(study, {}, tmp_path), tmp_path)
    _, *panels = sheet.call_args.args[0]
    for (_, panel), score in zip(panels, ["energy", "msp"], strict=True):
        model = Model.load(tmp_path / "a/seed0", {"openset.scorer": score})
        assert np.array_equal(panel.colors, panel.bar.colors(model.predict(scan).scores))


def test_folds_are_pooled(recipe, tmp_path):
    folds = {
        val: {"data.splits": {"train": train, "val": val}}
        for train, val in (("00", "04"), ("04", "00"))
    }
    more = {"folds": folds, "seeds": [0], "set": {"train.steps": 5}}
    compare(
        load_study(write_study(tmp_path, recipe, {"a": None}, **more), {}, tmp_path / "out"),
        tmp_path / "out",
    )
    (row,) = csv.DictReader((tmp_path / "out/table.csv").read_text().splitlines())
    runs = [json.loads((tmp_path / f"out/a/seed0/{val}/metrics.json").read_text()) for val in folds]
    (a, b), (c, d), (e, f) = np.add(*(run["confusion"] for run in runs))
    assert a + b == 4 * 1500
    assert float(row["mIoU"]) == pytest.approx(
        50 * (a / (a + b + c + e) + d / (d + c + b + f)), abs=1e-3
    )
    assert float(row["AUPR"]) == pytest.approx(np.mean([run["aupr"] for run in runs]), abs=1e-3)


@pytest.mark.parametrize(
    ("variants", "message"),
    [
        ({"a": None, "b": {"set": {"train.step": 1}}}, "variant 'b'.*did you mean 'steps'"),
        ({"a": {"scores": "real"}}, "variant 'a'.*has no 'real'"),
        ({"A b": None, "a/B": None}, "share the folder a-b"),
    ],
)
def test_a_mistake_in_any_variant_shows_at_once(recipe, tmp_path, variants, message):
    with pytest.raises(InputError, match=message):
        load_study(write_study(tmp_path, recipe, variants), {})


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_study_has_no_two_runs_alike(path):
    variants = load_study(path.stem, {})
    runs = [run for variant in variants for folds in variant.seeds for run in folds]
    assert (
        len({run.config.model_dump_json() for run in runs}) == len({run.path for run in runs}) > 1
    )


def test_names_stay_text_in_every_table():
    rows = [tables.Row({"Variant": "=a|b_c & 5%"}, {"x": [1, 2, None], "y": [None], "z": [3]})]
    assert tables.markdown(rows).splitlines()[2] == r"| =a\|b\_c \& 5% | 1.5 ± 0.7 | – | 3.0 |"
    assert r"=a$|$b\_c \& 5\% & 1.5 $\pm$ 0.7 & -- & 3.0 \\" in tables.latex(rows)
    assert tables.spreadsheet(rows).splitlines()[1] == "'=a|b_c & 5%,1.5,0.707,,,3.0,"


def test_every_variant_shows_the_first_ones_scene():
    split = SimpleNamespace(names=["a", "b"], tiles=lambda scan: [lambda: "ab"[scan]])
    places, shown = [], []
    for unknown in (1, 9), (9, 1):
        scenes = [Judged(scan, 0, 0, points) for scan, points in enumerate(unknown)]
        shown.append(_telling_scene(SimpleNamespace(split=split, scenes=scenes), places))
    assert shown == ["b", "b"]

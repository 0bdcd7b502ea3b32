from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.nn import functional as F

from mink_openset.config import TrainSettings, load_recipe
from mink_openset.data.scene import IGNORED, UNKNOWN
from mink_openset.errors import InputError
from mink_openset.inference.store import StoredModel
from mink_openset.models.backbone import Level
from mink_openset.training.curves import read_curves
from mink_openset.training.folder import RunFolder
from mink_openset.training.losses import class_weights, segmentation_losses
from mink_openset.training.run import train
from mink_openset.training.sampler import Sampler
from mink_openset.training.trainer import Trainer, learning_rate

SHORT = {"train.steps": 6, "train.checkpoint_every": 2}


def trained(recipe, path, changes=None, resume=False):
    train(load_recipe(recipe, SHORT | (changes or {})), RunFolder(path), resume)
    stored = StoredModel.read(path)
    return {name: w.numpy() for name, w in stored.weights.items()} | stored.thresholds


def same(a, b):
    return all(np.array_equal(a[name], b[name]) for name in a)


@pytest.fixture(scope="module")
def baseline(recipe, tmp_path_factory):
    return trained(recipe, tmp_path_factory.mktemp("baseline"))


def test_a_seed_repeats_a_run_bit_for_bit(recipe, tmp_path, baseline):
    assert same(trained(recipe, tmp_path / "again"), baseline)
    assert not same(trained(recipe, tmp_path / "other", {"seed": 1}), baseline)


def test_a_resumed_run_ends_as_an_unbroken_one(recipe, tmp_path, baseline, monkeypatch):
    step = Trainer.step
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", lambda self: step(self) if self.done < 3 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            trained(recipe, tmp_path)
    with pytest.raises(InputError, match="other settings for seed"):
        trained(recipe, tmp_path, {"seed": 1}, resume=True)
    assert RunFolder(tmp_path).load_checkpoint()["step"] == 2
    assert same(trained(recipe, tmp_path, resume=True), baseline)


@pytest.mark.parametrize(
    ("faster", "used", "stored"), [(True, "bf16", "auto"), (False, *["fp32"] * 2)]
)
def test_a_run_records_its_precision_and_resumes_with_it_on_another_cpu(
    recipe, tmp_path, monkeypatch, faster, used, stored
):
    expected = trained(recipe, tmp_path / "unbroken", {"precision": used})
    step, run = Trainer.step, tmp_path / "run"
    with monkeypatch.context() as patch:
        patch.setattr("mink_openset.sparse.select.BF16_IS_FASTER", faster)
        patch.setattr(Trainer, "step", lambda self: step(self) if self.done < 3 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            trained(recipe, run)
    monkeypatch.setattr("mink_openset.sparse.select.BF16_IS_FASTER", not faster)
    assert same(trained(recipe, run, resume=True), expected)
    assert load_recipe(run / "config.yaml", {}).precision == used
    assert StoredModel.read(run).config.precision == stored


def test_bf16_on_minkowskiengine_is_refused(recipe, tmp_path):
    pytest.importorskip("MinkowskiEngine")
    with pytest.raises(InputError, match="precision: bf16 needs engine=native"):
        trained(recipe, tmp_path, {"engine": "minkowski", "precision": "bf16"})


def test_a_folder_that_another_training_holds_is_refused(recipe, tmp_path):
    folder = RunFolder(tmp_path)
    held = folder.claim(folder.settle(load_recipe(recipe, SHORT), resume=False), resume=False)
    with held, pytest.raises(InputError, match="still runs"):
        trained(recipe, tmp_path, resume=True)


def test_unknown_labels_steer_neither_weights_nor_thresholds(recipe, tmp_path):
    """Held-out points that stay in the scans must act exactly as ignored ones."""
    as_unknown = trained(recipe, tmp_path / "a", {"data.keep_unknown": True})
    assert same(trained(recipe, tmp_path / "b", {"data.unknown": []}), as_unknown)


def test_a_scene_in_both_splits_is_refused(recipe, tmp_path):
    with pytest.raises(InputError, match="both train and val"):
        trained(recipe, tmp_path / "run", {"data.splits.val": ["00"]})
    assert not (tmp_path / "run").exists()


def test_the_engines_train_alike(recipe, tmp_path):
    pytest.importorskip("MinkowskiEngine")
    losses = []
    for engine in ("native", "minkowski"):
        trained(recipe, tmp_path / engine, {"engine": engine, "precision": "fp32"})
        losses.append(EventAccumulator(str(tmp_path / engine)).Reload().Scalars("loss/total")[0])
    assert losses[0].value == pytest.approx(losses[1].value, rel=0.02)


@pytest.mark.parametrize(("keep", "points"), [(False, 1920), (True, 2070)])
def test_unknown_points_are_removed_or_kept_without_a_label(recipe, rng, keep, points):
    scene = Sampler(load_recipe(recipe, {"data.keep_unknown": keep})).draw(rng, 9999)
    assert len(scene) == points
    assert UNKNOWN not in scene.labels


@pytest.mark.parametrize(("balance", "posts"), [(0, 400 / 1900), (1, 0.5)])
def test_balancing_centres_more_crops_on_rare_classes(recipe, rng, balance, posts):
    config = load_recipe(recipe, {"train.balance_crops": balance})
    sampler = Sampler(config)
    assert np.mean([sampler.draw(rng, 1).labels[0] for _ in range(600)]) == pytest.approx(
        posts, abs=0.06
    )


def test_losses_over_voxels_equal_losses_over_points():
    torch.manual_seed(0)
    logits = Level(torch.randn(20, 4), torch.randint(20, (300,)))
    labels, weights = torch.randint(IGNORED, 3, (300,)), torch.rand(4) + 0.5
    losses = segmentation_losses(logits, labels, weights, dice=2)

    points = logits.features[logits.index]
    expected = F.cross_entropy(points, labels, weights, ignore_index=IGNORED)
    torch.testing.assert_close(losses["cross_entropy"], expected)
    p, truth = points[labels >= 0].softmax(1)[:, :3], F.one_hot(labels[labels >= 0])
    torch.testing.assert_close(
        losses["dice"], 2 * (1 - 2 * (p * truth).sum(0) / (p + truth).sum(0)).mean()
    )


def test_class_weights_on_paper():
    weights = class_weights(np.array([0.8, 0.2]), balance=1, logits=3)
    assert weights.tolist() == pytest.approx([0.625, 2.5, 1])


def test_the_schedule_warms_up_and_then_follows_a_cosine():
    settings = TrainSettings(steps=100, warmup=0.2, learning_rate=2)
    rates = [learning_rate(step, settings) for step in (0, 19, 20, 60, 99)]
    assert rates == pytest.approx([0.1, 2, 2, 1, 0], abs=1e-3)


def test_tensorboard_holds_the_curves(run):
    events = EventAccumulator(str(run)).Reload()
    assert {"loss/upe", "train/learning_rate", "val/miou"} <= set(events.Tags()["scalars"])
    loss = events.Scalars("loss/cross_entropy")
    assert loss[-1].value < loss[0].value / 2
    assert events.Scalars("sample/miou")[-1].value == events.Scalars("val/miou")[-1].value
    picture = np.asarray(Image.open(BytesIO(events.Images("train/scene")[-1].encoded_image_string)))
    scene = picture[:, : picture.shape[1] * 3 // 4].astype(int)
    assert np.count_nonzero(scene[..., 0] > 3 * scene[..., 1]) > 20  # The simulated unknowns.


def test_looking_at_a_run_does_not_change_it(recipe, tmp_path, baseline):
    assert same(trained(recipe, tmp_path, {"train.look_every": 2}), baseline)
    assert [step for step, _ in read_curves(tmp_path)["sample/auroc"]] == [2, 4, 6]


@pytest.mark.parametrize("steps", [1, 6])
def test_a_diverged_run_leaves_no_model(recipe, tmp_path, steps):
    with pytest.raises(InputError, match="diverged"):
        trained(recipe, tmp_path, {"train.learning_rate": 1e30, "train.steps": steps})
    assert not (tmp_path / "model.safetensors").exists()


def test_files_with_a_label_field_train_even_if_ply_cannot_hold_them(recipe, tmp_path, rng):
    points = np.zeros(300, [*((n, "f8") for n in "XYZ"), ("normal", "f4", 3), ("Label", "i8")])
    points["X"], points["Label"] = rng.random(300), rng.integers(2, 4, 300)
    for name in "ab":
        np.save(tmp_path / name, points)
    card = {"known": {"p": 2, "q": 3}, "splits": {"train": "a.*", "val": "b.*"}}
    changes = {"data.card": card, "data.root": tmp_path, "data.features": "shape"}
    trained(recipe, tmp_path / "run", changes)
    assert set(np.load(tmp_path / "run/example/scan.labelled.npy")["predicted_class"]) <= {2, 3}

from dataclasses import replace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mink_openset.config import load_recipe
from mink_openset.data.scene import IGNORED
from mink_openset.errors import InputError
from mink_openset.inference.network import Network
from mink_openset.training.folder import RunFolder
from mink_openset.training.run import train
from mink_openset.training.sampler import Sampler
from mink_openset.training.trainer import Skipped, Trainer

draw = Trainer.draw


def unlabelled(batch):
    return replace(batch, points=replace(batch.points, labels=0 * batch.points.labels + IGNORED))


def poisoned(batch):
    return replace(batch, features=batch.features * np.nan)


def overflowing(batch):
    """Its variance is infinite, but its loss is not."""
    return replace(batch, features=batch.features * 1e20)


def trainer_for(recipe, changes):
    config = load_recipe(recipe, changes)
    return Trainer(Network(config), Sampler(config))


@pytest.mark.parametrize("spoil", [unlabelled, poisoned, overflowing])
def test_a_bad_batch_leaves_no_trace_but_its_count(recipe, spoil):
    trainer, spared = trainer_for(recipe, {}), trainer_for(recipe, {})
    for each in (trainer, spared):
        each.step()
    trainer.draw = lambda: spoil(draw(trainer))
    with pytest.raises(Skipped):
        trainer.step()
    del trainer.draw
    spared.done += 1
    for each in (trainer, spared):
        each.step()
    torch.testing.assert_close(trainer.state(), spared.state() | {"skipped": 1}, rtol=0, atol=0)


def test_batches_of_one_voxel_train(recipe):
    changes = {"train.batch_size": 1, "train.crop_points": 1, "data.augment.thin": 0.99}
    trainer = trainer_for(recipe, changes)
    assert all(np.isfinite(trainer.step()["loss/total"]) for _ in range(5))
    assert all(values.isfinite().all() for values in trainer.network.state_dict().values())


@pytest.mark.parametrize("cap", [2, 50, 700])
def test_a_batch_is_narrowed_to_its_cap_of_voxels(recipe, cap):
    trainer = trainer_for(
        recipe, {"openset.method": "none", "train.max_voxels": cap, "train.crop_points": 10**9}
    )
    for trainer.done in range(5):
        assert cap / 2 <= trainer.draw().voxels.grid.size(0) <= cap


def test_skipped_steps_are_counted_and_shown(recipe, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Trainer, "draw", lambda t: poisoned(draw(t)) if t.done % 2 else draw(t))
    train(load_recipe(recipe, {"train.steps": 6}), RunFolder(tmp_path))
    assert "3 of 6 steps" in capsys.readouterr().err
    assert EventAccumulator(str(tmp_path)).Reload().Scalars("train/skipped_steps")[-1].value == 3


@pytest.mark.parametrize(
    ("spoil", "steps", "message"),
    [
        (unlabelled, 3, "steps 1 to 3: no batch had a label"),
        (poisoned, 999, "1 to 25: .* diverged"),
    ],
)
def test_a_run_that_only_skips_stops_with_the_cause(
    recipe, tmp_path, monkeypatch, spoil, steps, message
):
    monkeypatch.setattr(Trainer, "draw", lambda trainer: spoil(draw(trainer)))
    with pytest.raises(InputError, match=message):
        train(load_recipe(recipe, {"train.steps": steps}), RunFolder(tmp_path))
    assert not (tmp_path / "model.safetensors").exists()


def test_loaders_change_no_weight(recipe):
    def weights(loaders):
        config = load_recipe(recipe, {"train.loaders": loaders, "train.steps": 4})
        trainer = Trainer(Network(config), Sampler(config))
        for _ in range(4):
            trainer.step()
        return trainer.network.backbone.final.kernel

    assert torch.equal(weights(0), weights(3))

"""Every method's parts work with every backbone, for scenes and for objects."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from mink_openset.config import load_recipe
from mink_openset.inference.model import Model
from mink_openset.inference.network import Network
from mink_openset.inference.store import StoredModel
from mink_openset.models import POINT_BACKBONES
from mink_openset.openset.calibration import RATES
from mink_openset.training.course import Course
from mink_openset.training.lessons import extended
from mink_openset.training.sampler import Sampler
from mink_openset.training.trainer import Trainer

SHAPES = {
    "data.splits": {"train": "0-14", "val": "15-29"},
    "data.points": 48,
    "train.batch_size": 4,
}


def trainer_of(config):
    course = Course.of(config, network := Network(config))
    return Trainer(network, Sampler(config, course.scenes), course.learner)


def stored(trainer, folder):
    trainer.measure(1)
    network = trainer.network
    thresholds = {name: np.full(len(RATES), 1e9, "f4") for name in network.method.scorers}
    StoredModel(network.config, network.state_dict(), thresholds).write(
        folder / "model.safetensors"
    )
    return Model.load(folder, {})


@pytest.mark.parametrize(
    ("backbone", "whole"),
    [
        *((name, whole) for name in POINT_BACKBONES for whole in (False, True)),
        ("minkunet_small", True),
    ],
)
def test_a_backbone_trains_scores_and_learns(recipe, tmp_path, backbone, whole):
    changes = (
        SHAPES if whole else {"data.points": 512, "data.block": 8, "openset.method": "pointcam"}
    )
    config = load_recipe("shapes" if whole else recipe, changes | {"model.backbone": backbone})
    trainer = trainer_of(config)
    assert trainer.step()["loss/upe"] > 0
    network, scene = stored(trainer, tmp_path).network, trainer.sampler.split.tiles(0)[0]()
    for name, scores in network.judge(scene, network.method.scorers).scores.items():
        assert np.isfinite(scores).sum() == len(scene), name
        assert (np.ptp(scores) == 0) == whole, name

    new = {"sofa" if whole else "ball": []}
    learner = trainer_of(
        extended(config, tmp_path, new, {"learn.method": "gft+upg", "learn.tau": 9})
    )
    learner.step()  # A classifier's norms are fixed, so its first features are its teacher's.
    figures = learner.step()
    assert figures["loss/gft"] > 0
    assert not whole or figures["loss/upg"] > 0


def test_each_point_gets_the_answer_of_its_own_block(recipe, rng):
    changes = {
        "model.backbone": "pointnet",
        "data.points": 2000,
        "data.block": 4,
        "precision": "fp32",
    }
    trainer = trainer_of(load_recipe(recipe, changes))
    network, scene = trainer.network, trainer.sampler.split.tiles(0)[0]()
    whole = network.look(scene, ["msp"], features=True)[0]
    corner = np.flatnonzero(((scene.xyz[:, :2] >= 0) & (scene.xyz[:, :2] < 4)).all(1))
    alone = network.look(scene.take(corner), ["msp"], features=True)[0]
    # The repeats that fill a block move its middle a little.
    torch.testing.assert_close(
        whole.decoder[-1].features[corner], alone.decoder[-1].features, atol=2e-4, rtol=0.02
    )


@pytest.mark.parametrize("backbone", ["dgcnn", "minkunet_small"])
def test_replay_changes_only_the_head_and_sees_no_old_object(tmp_path, backbone):
    config = load_recipe("shapes", SHAPES | {"model.backbone": backbone})
    before = stored(trainer_of(config), tmp_path).network.backbone.state_dict()
    learner = trainer_of(extended(config, tmp_path, {"sofa": [], "desk": []}, {}))
    assert np.flatnonzero(learner.sampler.frequencies).tolist() == [10, 11]
    learner.step()
    after = learner.network.backbone.state_dict()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert {name.split(".")[0] for name in changed} == {"head", "final"}
    assert not any("running" in name for name in changed)
    learner.measure(1)
    assert sorted(learner.network.method.memory.labels.flatten().tolist()) == list(range(12))


@pytest.mark.parametrize("optimizer", ["muon", "adam", "sgd"])
def test_a_classifier_resumes_with_the_same_dropout(optimizer):
    config = load_recipe("shapes", SHAPES | {"train.optimizer": optimizer})
    unbroken, resumed = trainer_of(config), trainer_of(config)
    unbroken.step()
    unbroken.measure(1)
    resumed.restore(deepcopy(unbroken.state()))
    assert unbroken.step()["loss/total"] == resumed.step()["loss/total"]
    torch.testing.assert_close(
        *(t.network.state_dict() for t in (unbroken, resumed)), atol=0, rtol=0
    )

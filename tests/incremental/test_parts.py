from dataclasses import replace
from math import exp, log

import numpy as np
import pytest
import torch

from mink_openset.data.batch import Batch
from mink_openset.data.scene import IGNORED, UNKNOWN, Scene
from mink_openset.incremental.gft import neighbourhoods, relations
from mink_openset.incremental.learner import Learner, as_labelled, inherit, rest_loss
from mink_openset.incremental.upg import bald, generate
from mink_openset.inference.model import Model
from mink_openset.inference.network import Network
from mink_openset.models.backbone import Level, Output
from mink_openset.training.course import Course
from mink_openset.training.lessons import lesson
from mink_openset.training.sampler import Sampler
from mink_openset.training.trainer import Trainer

BALL = 2  # its label, once it is learned


def trainer(run, method, **changes):
    config = lesson(run, ["ball"], None, {"learn.method": method, **changes})
    course = Course.of(config, network := Network(config))
    return Trainer(network, Sampler(config, course.scenes), course.learner), course


def test_a_relation_on_paper():
    features = torch.tensor([[1.0, 0], [2, 4], [6, 0]])
    assert relations(features, torch.tensor([[0, 1, 2]])).tolist() == [[3, 2]]


@pytest.mark.parametrize("anchors", ["farthest", "random"])
def test_no_neighbour_comes_from_another_scene_of_the_batch(rng, anchors):
    scene = Scene(rng.random((200, 3), "f4"), np.zeros(200, "i2"))
    batch = Batch.of([scene, scene.take(np.arange(5))], ["occupancy"], 1e-3)
    rows = torch.from_numpy(batch.voxels.grid.point_rows[0]).long()
    groups = neighbourhoods(batch, Level(batch.features, rows), 12, anchors)
    of_second = np.isin(groups, rows[200:])
    assert of_second.tolist() == [[False] * 13] * 51 + [[True] * 13] * 2


def test_bald_on_paper():
    q = torch.tensor([[[1.0, 0], [0, 1]], [[0.5, 0.5], [0.5, 0.5]]])
    expected = [log(4) / 4 + 3 / 4 * log(4 / 3), 0]
    assert bald(q, torch.tensor([[0.25, 0.75]] * 2)).tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("origin", [0, 500])
def test_upgs_rules_wherever_the_origin_is(origin):
    """Pairs of neighbours: sure; sure of background; one of each; and at odds."""
    xyz = np.c_[[0, 1, 10, 11, 20, 21, 30, 31], np.zeros((8, 2))] + origin
    q = torch.eye(3)[[1, 1, 0, 0, 2, 2, 0, 1]]
    background = torch.tensor([0, 0, 1, 1, 1, 0, 0, 0]).bool()
    labels = generate(q, xyz, background, k=2, tau=0.1)
    assert labels.tolist() == [1, 1, IGNORED, IGNORED, 2, 2, UNKNOWN, UNKNOWN]


def test_the_rest_loss_on_paper():
    """One old class, one new, and an extra output."""
    logits = Level(torch.tensor([[0.0, 1, 2], [5, 5, 5]]), torch.tensor([0, 0, 1]))
    loss = rest_loss(logits, torch.tensor([True, True, False]), old=1, classes=2)
    assert loss.item() == pytest.approx(-2 * log(1 - exp(1) / (1 + exp(1) + exp(2))))


def test_the_chances_of_labels_on_paper():
    """The new class keeps a quarter of its 0.6, and the old ones share the rest as 1 to 3."""
    level = Level(torch.tensor([[0.1, 0.3, 0.6]]).log(), torch.arange(1))
    found = as_labelled(level, 2, 3, 0.25).features.softmax(1)
    assert found[0].tolist() == pytest.approx([0.2125, 0.6375, 0.15])


@pytest.mark.parametrize("sensor", ["spinning", "aerial"])
@pytest.mark.parametrize("complete", [True, False])
def test_only_a_spinning_sensors_incomplete_labels_are_expected_to_miss(run, sensor, complete):
    config = lesson(run, ["ball"], None, {"learn.complete": complete})
    teacher = Course.of(config, student := Network(config)).learner.teacher
    teacher.network.method.data = teacher.data.model_copy(update={"sensor": sensor})
    output = Output(Level(torch.zeros(1, 3), torch.arange(1)), [], [])
    chance = Learner(config.learn, teacher, student).logits(output).features.softmax(1)[0, BALL]
    assert chance == pytest.approx(1 / 6 if sensor == "spinning" and not complete else 1 / 3)


def test_new_outputs_go_between_the_old_ones_and_the_extra():
    student = torch.nn.ParameterDict({"head": torch.zeros(1, 5), "body": torch.zeros(2)})
    teacher = torch.nn.ParameterDict({"head": torch.tensor([[1.0, 2, 3]]), "body": torch.ones(2)})
    inherit(student, teacher, old=2, new=2)
    assert (student["head"].tolist(), student["body"].tolist()) == ([[1, 2, 0, 0, 3]], [1, 1])


@pytest.mark.parametrize("method", ["trust", "upg"])
def test_pseudo_labels_are_not_shifted_and_never_replace_a_true_one(run, method):
    _, course = trainer(run, method)
    made, truth = (split.tiles(0)[0]() for split in (course.scenes, course.scenes.truth))
    assert np.array_equal(made.labels == BALL, truth.labels == BALL)
    for old in (0, 1):
        assert np.mean(made.labels[truth.labels == old] == old) > 0.7
    blind = course.learner.labels(replace(truth, labels=np.full_like(truth.labels, IGNORED)))
    assert BALL not in blind


def test_the_student_trains_and_the_teacher_does_not(run):
    learning, course = trainer(run, "lwf+gft+ewc")
    teacher, before = course.learner.teacher.network, Model.load(run, {}).network.state_dict()
    learning.measure(1)
    first, second = learning.step(), learning.step()
    assert (learning.network.training, teacher.training) == (True, False)
    assert all(torch.equal(before[name], now) for name, now in teacher.state_dict().items())
    assert not torch.equal(
        learning.network.backbone.bn0.bn.running_mean, before["backbone.bn0.bn.running_mean"]
    )
    assert first["loss/ewc"] == 0
    assert min(second["loss/ewc"], second["loss/gft"], second["loss/lwf"]) > 0


def test_freezing_changes_only_the_new_outputs(run):
    learning, course = trainer(run, "F&A")
    ours, theirs = learning.network.backbone, course.learner.teacher.network.backbone
    start = ours.final.kernel.detach().clone()
    learning.step()
    changed = [
        name
        for name, t in theirs.state_dict().items()
        if not torch.equal(t, ours.state_dict()[name][..., : t.shape[-1]] if t.ndim else t)
    ]
    assert not changed
    assert not ours.training
    assert not torch.equal(ours.final.kernel[:, BALL], start[:, BALL])


def test_only_a_method_with_pseudo_labels_trains_on_them(run):
    labels = torch.tensor([UNKNOWN, IGNORED, 0, 1, BALL])
    assert trainer(run, "trust")[1].learner.targets(labels).tolist() == labels.tolist()
    assert trainer(run, "lwf")[1].learner.targets(labels).tolist() == [
        UNKNOWN,
        *[IGNORED] * 3,
        BALL,
    ]

from dataclasses import replace

import numpy as np
import pytest
import torch

from mink_openset.data.scene import IGNORED, UNKNOWN
from mink_openset.incremental.spreading import Spreading
from mink_openset.inference.network import Network
from mink_openset.training.course import Course, Relabelled
from mink_openset.training.lessons import lesson

POST, BALL = 1, 2


def test_half_the_points_of_a_ball_teach_the_balls_of_other_scans(run):
    config = lesson(run, ["ball"], None, {})
    course = Course.of(config, Network(config))

    def few(scene):
        return np.where(np.arange(len(scene)) % 2, IGNORED, scene.labels)

    spreading = Spreading(course.learner.teacher, Relabelled(course.scenes.truth, BALL, few))
    label = spreading.after(lambda scene: scene.labels, UNKNOWN)
    truth = course.validation.tiles(0)[0]()
    found = label(replace(truth, labels=np.full_like(truth.labels, IGNORED)))
    assert np.mean(found[truth.labels == BALL] == BALL) > 0.85
    assert np.mean(found[np.isin(truth.labels, (0, 1))] == IGNORED) > 0.95
    assert np.array_equal(label(truth)[truth.labels >= 0], truth.labels[truth.labels >= 0])


@pytest.mark.parametrize(
    ("old", "unnamed", "expected"),
    [(-1, -1, BALL), (4, -1, UNKNOWN), (-1, 4, UNKNOWN), (4, 9, IGNORED), (9, 9, POST)],
    ids=["new", "maybe old", "maybe unnamed", "unnamed", "old"],
)
def test_what_a_point_is_taught_by_its_rivals_lead_over_the_new_class(run, old, unnamed, expected):
    config = lesson(run, ["ball"], None, {})
    course = Course.of(config, Network(config))
    spreading = Spreading(course.learner.teacher, course.scenes.truth)
    spreading._kinds, fits = np.array([POST, BALL, BALL + 1]), torch.tensor([old, 0.0, unnamed])
    spreading._gaussians.distances = lambda rows: -2 * fits[:, None].expand(3, len(rows))
    scene = course.validation.tiles(0)[0]()
    label = spreading.after(lambda scene: np.full_like(scene.labels, POST), UNKNOWN)
    assert set(label(replace(scene, labels=np.full_like(scene.labels, IGNORED)))) == {expected}

from dataclasses import replace

import numpy as np

from mink_openset.data.scene import IGNORED, UNKNOWN
from mink_openset.incremental.spreading import Spreading
from mink_openset.inference.network import Network
from mink_openset.training.course import Course, Relabelled
from mink_openset.training.lessons import lesson

BALL = 2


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

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics

from mink_openset.data.scene import IGNORED, UNKNOWN
from mink_openset.metrics.confusion import Confusion, mean
from mink_openset.metrics.places import Places
from mink_openset.metrics.ranking import Detection, Ranking


def by_scikit_learn(scores, unknown):
    fpr, tpr, _ = metrics.roc_curve(unknown, scores, drop_intermediate=False)
    figures = [
        metrics.average_precision_score(unknown, scores),
        metrics.roc_auc_score(unknown, scores),
        fpr[np.argmax(tpr >= 0.95)],
        np.min(1 - tpr + fpr) / 2,
    ]
    return [100 * figure for figure in figures]


SHAPES = {
    "spread": lambda z: z,
    "tied": np.round,
    "near zero": lambda z: expit(z - 40),
    "near one": lambda z: expit(z + 12),
    "at both ends": lambda z: expit(30 * (z - 1)),
    "one heavy tie": lambda z: np.where(np.abs(z - 1) < 0.7, 1, z),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("share", [0.001, 0.3])
def test_streamed_figures_match_scikit_learn(rng, shape, share):
    unknown = rng.random(400_000) < share
    drift = np.linspace(-1, 1, len(unknown))  # Later scenes score higher.
    scores = SHAPES[shape](rng.normal(2.0 * unknown + drift)).astype(np.float32)
    ranking = Ranking(capacity=10_000)
    for part in np.split(np.arange(len(scores)), 40):
        ranking.add(scores[part], unknown[part])
    assert astuple(ranking.detection()) == pytest.approx(by_scikit_learn(scores, unknown), abs=0.02)


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), max_size=40))
def test_small_inputs_are_exact(points):
    scores, unknown = np.array([*points, (0, True), (1, False)]).T
    ranking = Ranking(capacity=1)
    ranking.add(scores.astype(np.float32), unknown.astype(bool))
    assert astuple(ranking.detection()) == pytest.approx(by_scikit_learn(scores, unknown))


def test_memory_stays_bounded(rng):
    ranking = Ranking(capacity=100_000)
    for _ in range(20):
        ranking.add(rng.normal(size=200_000).astype(np.float32), rng.random(200_000) < 0.1)
    scores, unknown, known = ranking.table()
    assert unknown.sum() + known.sum() == 4_000_000
    assert len(scores) < 150_000


@pytest.mark.parametrize("unknown", [[], [True], [False]])
def test_figures_are_undefined_without_both_kinds(unknown):
    ranking = Ranking()
    ranking.add(np.zeros(len(unknown), np.float32), np.array(unknown, bool))
    assert ranking.detection() == Detection(None, None, None, None)


def test_iou_counts_unknown_points_as_false_positives_and_ignored_ones_nowhere(rng):
    labels, predicted = rng.choice([0, 1, 2, UNKNOWN, IGNORED], 5000), rng.integers(0, 3, 5000)
    confusion = Confusion(4)
    confusion.add(labels[:100], predicted[:100])
    confusion.add(labels[100:], predicted[100:])
    kept = labels != IGNORED
    iou = 100 * metrics.jaccard_score(labels[kept], predicted[kept], labels=[0, 1, 2], average=None)
    assert confusion.iou() == pytest.approx([*iou, None])
    assert mean(confusion.iou()) == pytest.approx(iou.mean())


def test_each_place_is_judged_by_the_threshold_of_the_others(rng):
    places, parts = Places(), {}
    for name, shift in ("a", 0), ("b", 0.5), ("c", -1):
        is_unknown = rng.random(40_000) < 0.1
        parts[name] = (rng.normal(shift, 1, 40_000) + is_unknown).astype("f4"), is_unknown
        for rows in np.split(np.arange(40_000), 2):
            places.add(name, parts[name][0][rows], is_unknown[rows])
    for name, figures in places.figures(0.05).items():
        others = np.concatenate([s[~u] for other, (s, u) in parts.items() if other != name])
        scores, is_unknown = parts[name]
        flagged = 100 * np.mean(scores[~is_unknown] > np.quantile(others, 0.95))
        expected = {"auroc": 100 * metrics.roc_auc_score(is_unknown, scores), "flagged": flagged}
        assert figures == pytest.approx(expected, abs=0.06)


def test_with_known_as_positive_the_figures_are_those_of_the_negated_score(rng):
    known = rng.random(500) < 0.7
    ranking, scores = Ranking(), rng.normal(~known, 1).round(1).astype(np.float32)
    ranking.add(scores, ~known)
    assert astuple(ranking.detection("known")) == pytest.approx(by_scikit_learn(-scores, known))

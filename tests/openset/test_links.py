import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from mink_openset.discovery.objects import _completed
from mink_openset.models.backbone import Level, Output
from mink_openset.openset.links import Links


def chain(angles, x=None):
    """Points that each reach only the next, with features that point those ways."""
    x = np.arange(len(angles)) if x is None else x
    level = Level(torch.tensor(np.c_[np.cos(angles), np.sin(angles)]), torch.arange(len(angles)))
    return Links(Output(level, [], [level]), np.outer(x, [1, 0, 0]).astype(np.float32), 0.5)


@given(st.lists(st.floats(0, 0.3), min_size=1, max_size=12), st.integers(0, 11))
def test_labels_meet_where_the_features_change_most(turns, widest):
    turns[widest := widest % len(turns)] = 2
    labels = np.arange(len(turns) + 1)
    found = chain(np.cumsum([0, *turns])).grown(labels, np.isin(labels, labels[[0, -1]]))
    assert found.tolist() == [0] * (widest + 1) + [len(turns)] * (len(turns) - widest)


def test_a_row_that_reaches_no_seed_keeps_its_label():
    found = chain([0, 0, 0], [0, 1, 5]).grown(np.array([7, 8, 9]), np.array([True, False, False]))
    assert found.tolist() == [7, 7, 9]


def test_smoothing_stays_among_rows_that_are_alike():
    found = chain([0, 0, 3, 3]).smoothed(np.array([[0.0], [2], [10], [20]]))
    assert np.allclose(found[:, 0], [1, 1, 15, 15], atol=1e-3)


def test_a_piece_is_completed_up_to_the_known_points_and_a_speck_is_not():
    links = chain([0] * 40 + [2] * 10 + [4] * 10)
    known = np.isin(np.arange(60), [45, 46])
    large, speck = _completed([np.arange(30), np.arange(57, 60)], known, links)
    assert (large.tolist(), speck.tolist()) == ([*range(40)], [57, 58, 59])

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from mink_openset.config import load_recipe
from mink_openset.data.scene import IGNORED, Scene
from mink_openset.inference.network import Network
from mink_openset.metrics.ranking import Ranking
from mink_openset.models.backbone import Level
from mink_openset.openset.calibration import calibrate, threshold_at
from mink_openset.openset.sampling import spread_sample
from mink_openset.openset.scorers import SCORERS
from mink_openset.openset.upe import UnknownPointEstimator
from mink_openset.openset.ups import UnknownPointSimulator

SIMULATED = 2


def papers_ups(beta, **changes):
    settings = {"beta_min": beta, "beta_max": beta, "cuts": 1, "rotation": 1, "translation": 1}
    return UnknownPointSimulator(**settings | changes)


def cloud(rng, points):
    xyz = rng.uniform((-5, 0, 1), (5, 2, 2), (points, 3)).astype(np.float32)
    return Scene(xyz, np.zeros(points, np.int16), intensity=rng.random(points, np.float32))


@given(st.integers(0, 99), st.integers(1, 300), st.floats(0, 1))
def test_ups_moves_the_nearest_points_of_a_seed_rigidly(seed, points, beta):
    rng = np.random.default_rng(seed)
    scene = cloud(rng, points)
    before = scene.xyz.copy()
    mixed = papers_ups(beta)(scene, SIMULATED, rng)

    moved = np.flatnonzero(mixed.labels == SIMULATED)
    assert len(moved) == math.floor(beta * points)
    assert np.array_equal(np.delete(mixed.xyz, moved, 0), np.delete(before, moved, 0))
    assert np.array_equal(mixed.intensity, scene.intensity)
    assert np.array_equal(scene.xyz, before)
    assert not scene.labels.any()
    if len(moved) > 1:
        neighbourhoods = KDTree(before).query(before[moved], len(moved))[1]
        assert any(set(rows) == set(moved) for rows in neighbourhoods)
        np.testing.assert_allclose(pdist(mixed.xyz[moved]), pdist(before[moved]), atol=1e-4)


def test_ups_turns_and_places_uniformly(rng):
    scene, ups = cloud(rng, 200), papers_ups(0.1)
    places, angles = [], []
    for _ in range(400):
        mixed = ups(scene, SIMULATED, rng)
        after, before = (s.xyz[mixed.labels == SIMULATED] for s in (mixed, scene))
        turn, error = Rotation.align_vectors(after - after.mean(0), before - before.mean(0))
        assert error < 0.01  # A mirror image would not align.
        places.append((after.mean(0) - scene.xyz.min(0)) / np.ptp(scene.xyz, axis=0))
        angles.append(turn.magnitude())
    assert stats.kstest(np.ravel(places), "uniform").pvalue > 0.01
    assert stats.kstest(angles, lambda a: (a - np.sin(a)) / np.pi).pvalue > 0.01


def test_ups_carries_out_a_share_of_the_turn_and_of_the_move(rng):
    scene, motions = cloud(rng, 200), []
    for ups in (papers_ups(0.2), papers_ups(0.2, rotation=0.5, translation=0.25)):
        mixed = ups(scene, SIMULATED, np.random.default_rng(1))
        after, before = (s.xyz[mixed.labels == SIMULATED] for s in (mixed, scene))
        turn, _ = Rotation.align_vectors(after - after.mean(0), before - before.mean(0))
        motions.append(np.array([turn.as_rotvec(), (after - before).mean(0)]))
    np.testing.assert_allclose(motions[1], motions[0] * [[0.5], [0.25]], atol=1e-4)


def test_each_cut_adds_a_patch(rng):
    mixed = papers_ups(0.001, cuts=3)(cloud(rng, 10_000), SIMULATED, rng)
    assert np.sum(mixed.labels == SIMULATED) == 30


@pytest.mark.parametrize("psi", [True, False])
def test_upe_is_the_weighted_sum_of_scores_gathered_by_the_maps(psi):
    torch.manual_seed(0)
    coarse = Level(torch.randn(2, 4), torch.tensor([1, 0, 1, 1, 0]))
    fine = Level(torch.randn(4, 6), torch.tensor([3, 0, 2, 3, 1]))
    xyz, upe = torch.randn(5, 3), UnknownPointEstimator([4, 6], psi)
    scores = upe([coarse, fine], xyz)
    for i in range(5):
        a = [phi(v.features[v.index[i]]) for phi, v in zip(upe.phi, (coarse, fine), strict=True)]
        offset = xyz[i] - xyz[coarse.index == coarse.index[i]].mean(0)
        w = upe.psi(offset).softmax(0) if psi else torch.tensor([0.5, 0.5])
        torch.testing.assert_close(scores[i], w @ torch.cat(a).sigmoid())


def test_upe_gives_listed_points_the_scores_that_they_have_among_all():
    torch.manual_seed(0)
    levels = [Level(torch.randn(rows, 4), torch.arange(60) % rows) for rows in (3, 40)]
    xyz, upe, points = (
        torch.randn(60, 3),
        UnknownPointEstimator([4, 4], True),
        torch.arange(5, 60, 7),
    )
    torch.testing.assert_close(upe(levels, xyz, points), upe(levels, xyz)[points])


@pytest.mark.parametrize("period", [2, 32, 64, 100])
def test_the_loss_sample_favours_no_beam_of_a_scanner(period):
    rows = spread_sample(128_000, 4096)
    assert len(set(rows)) == 4096
    assert stats.chisquare(np.bincount(rows % period, minlength=period)).pvalue > 0.01
    assert np.bincount(rows // 1000).tolist() == pytest.approx([32] * 128, abs=3)


def test_psi_sees_neither_the_origin_nor_a_stray_point():
    xyz, index = torch.rand(6, 3), torch.tensor([0, 0, 1, 1, 1, 2])
    features, upe = torch.randn(3, 4), UnknownPointEstimator([4, 4], psi=True)
    plain = upe([Level(features[:2], index[:5])] * 2, xyz[:5])
    xyz[5] = 1000
    moved = upe([Level(features, index)] * 2, xyz + 7)
    torch.testing.assert_close(moved[:5], plain)


def test_the_upe_loss_is_alpha_times_the_mse_of_the_labelled_points(recipe, rng):
    network = Network(load_recipe(recipe, {"openset.method": "pointcam", "openset.upe.alpha": 3}))
    scene = cloud(rng, 500)
    scene.labels[:100], scene.labels[100:200] = SIMULATED, IGNORED
    batch = network.batch([scene])
    output = network(batch)
    score = network.method.scores(output, batch, ["upe"])["upe"]
    expected = 3 * ((score[:100] - 1).square().sum() + score[200:].square().sum()) / 400
    torch.testing.assert_close(network.method.losses(output, batch)["upe"], expected)


def test_labels_and_baseline_scores_leave_out_the_extra_logit(recipe, rng):
    network, scene = Network(load_recipe(recipe, {"openset.method": "pointcam"})), cloud(rng, 500)
    before = network.judge(scene, list(SCORERS))
    network.backbone.final.bias.data[0, SIMULATED] = 1000
    after = network.judge(scene, list(SCORERS))
    np.testing.assert_equal(vars(after), vars(before))


@pytest.mark.parametrize("rate", [0, 0.0003, 0.0123, 0.05, 0.5])
def test_a_threshold_flags_its_rate_of_known_points(rng, rate):
    scores, ranking = rng.beta(0.1, 3, 200_000).astype(np.float32), Ranking(capacity=1000)
    for part in np.split(scores, 10):
        ranking.add(part, np.zeros(len(part), bool))
    flagged = np.mean(scores > threshold_at(calibrate(ranking), rate))
    assert flagged == pytest.approx(rate, rel=0.03)

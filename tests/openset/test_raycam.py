import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from torch.nn.functional import binary_cross_entropy_with_logits

from mink_openset.config import load_recipe
from mink_openset.data.scene import Scene
from mink_openset.data.voxels import HostVoxels
from mink_openset.inference.network import Network
from mink_openset.openset.casting import cast_object
from mink_openset.openset.grafts import graft
from mink_openset.openset.objects import ObjectSimulator
from mink_openset.openset.sites import SIZES, Site, find_site
from mink_openset.openset.smoothing import smoothed

GROUND, WALL, SIMULATED = range(3)
SENSOR, VOXEL = np.array([3.0, -2.0, 1.7]), 0.2


def sweep():
    """What a spinning sensor sees of level ground inside a round wall."""
    up, around = np.radians(np.mgrid[-20:4:0.5, 0:360:0.5]).reshape(2, -1)
    rays = np.c_[np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]
    upright = 12 / np.cos(up)
    level = np.where(up < 0, SENSOR[2] / np.abs(np.sin(up) + 1e-9), np.inf)
    labels = np.where(level < upright, GROUND, WALL).astype(np.int16)
    xyz = np.float32(SENSOR + rays * np.minimum(level, upright)[:, None])
    return Scene(xyz, labels, intensity=np.float32(labels + 1), origin=SENSOR)


def site(size):
    return Site(np.array(size), np.array([SENSOR[0] + 9.5, SENSOR[1] + 2, 0]), SENSOR[None])


def directions(xyz):
    return (xyz - SENSOR) / np.linalg.norm(xyz - SENSOR, axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(6))
def test_a_cast_object_lies_on_the_sensors_rays_before_what_it_hides(seed):
    scene, place = sweep(), site([2.0, 1.5, 1.5])
    made, hidden = cast_object(scene, scene, place, VOXEL, np.random.default_rng(seed))
    gaps, rays = KDTree(directions(scene.xyz)).query(directions(made.xyz))
    assert len(made) > 10
    assert gaps.max() < 1e-5
    assert set(rays) <= set(hidden)
    near, far = (np.linalg.norm(xyz - SENSOR, axis=1) for xyz in (made.xyz, scene.xyz[rays]))
    assert (near < far + 2 * VOXEL).all()
    assert np.linalg.norm(made.xyz - place.foot, axis=1).max() < 2.5
    assert set(made.intensity) <= {1, 2}


@pytest.mark.parametrize("seed", range(6))
def test_a_graft_is_real_points_that_stand_on_the_ground_and_cast_a_shadow(seed):
    scene, place = sweep(), site([2.0, 1.5, 1.5])
    made, hidden = graft(scene, scene, place, VOXEL, np.random.default_rng(seed))
    assert (set(made.labels), set(made.intensity)) == ({WALL}, {WALL + 1})
    assert 0 <= made.xyz[:, 2].min() <= 2 * VOXEL
    assert np.linalg.norm(made.xyz.mean(0)[:2] - place.foot[:2]) < 1
    assert len(hidden) > 50
    assert KDTree(directions(made.xyz)).query(directions(scene.xyz[hidden]))[0].max() < 0.03


def test_a_site_is_on_free_ground_and_clear_of_the_sensor(rng):
    scene = sweep()
    some = scene.xyz[rng.integers(len(scene), size=3000)]
    sites = [find_site(scene, some, some, "spinning", VOXEL, rng) for _ in range(50)]
    feet = np.array([site.foot for site in sites if site])
    ranges = np.hypot(*(feet - SENSOR)[:, :2].T)
    assert len(feet) > 40
    assert np.abs(feet[:, 2]).max() < 0.1
    assert 2.4 < ranges.min() < ranges.max() < 11.9


@given(st.sampled_from(list(SIZES)), st.integers(1, 3000), st.integers(0, 99), st.booleans())
def test_any_crop_comes_back_finite_and_the_scan_is_untouched(sensor, points, seed, flat):
    rng = np.random.default_rng(seed)
    xyz = np.float32(rng.normal(0, (5, 5, 1 - flat), (points, 3)))
    labels, returns = rng.integers(-1, 2, points, np.int16), rng.random((points, 2)) < 0.3
    scene = Scene(xyz.copy(), labels.copy(), rng.random((points, 3), "f4"), returns=returns)
    both = ObjectSimulator(casts=1, grafts=2)
    crop = both(scene, np.arange(points // 2 + 1), SIMULATED, sensor, 0.1, rng)
    assert len(crop) == len(crop.color) == len(crop.returns) > 0
    assert crop.xyz.dtype == np.float32
    assert np.isfinite(crop.xyz).all()
    assert set(crop.labels) <= {-1, 0, 1, SIMULATED, SIMULATED + 1, SIMULATED + 2}
    assert np.array_equal(scene.xyz, xyz)
    assert np.array_equal(scene.labels, labels)


def test_smoothing_on_paper():
    """Two cells that touch, with a mean exp(score / 3) of (1 + (3 + 11) / 2) / 2; one alone."""
    voxels = HostVoxels(np.array([[0, 0, 0], [4, 0, 0], [5, 0, 0], [40, 0, 0]], "f4"), [4])
    scores = 3 * torch.tensor([1.0, 3, 11, 7]).log()
    expected = (scores + 3 * torch.tensor([4.0, 4, 4, 7]).log()) / 2
    assert torch.allclose(smoothed(scores, voxels), expected)


def test_a_graft_keeps_its_class_and_only_the_estimators_learn_what_is_simulated(recipe, rng):
    network = Network(load_recipe(recipe, {"data.features": "offset"}))
    labels = np.int16([-1, GROUND, WALL, SIMULATED, SIMULATED + 1 + GROUND, SIMULATED + 1 + WALL])
    targets = network.method.targets(torch.from_numpy(labels))
    assert targets.tolist() == [-1, GROUND, WALL, -1, GROUND, WALL]

    batch = network.batch([Scene(rng.random((600, 3), "f4"), labels.repeat(100))])
    output = network(batch)
    scores = network.method.scores(output, batch, network.method.scorers)
    simulated = (torch.arange(500) >= 200).float()
    expected = 0.3 * binary_cross_entropy_with_logits(scores["head"][100:], simulated)
    torch.testing.assert_close(network.method.losses(output, batch)["head"], expected)
    odds = (scores["head"] + (scores["upe"] / (1 - scores["upe"])).log()) / 2
    torch.testing.assert_close(scores["pointwise"], odds + (1 + scores["mahalanobis"]).log())
    either = ((odds.exp() + scores["energy"].exp()) * (1 + scores["mahalanobis"])).log()
    torch.testing.assert_close(scores["raycam"], smoothed(either, batch.voxels))


@pytest.mark.parametrize(("voxel", "grain"), [(0.3, 0.3), (0.05, 0.2), (0.01, 0.04)])
def test_objects_keep_their_size_on_a_benchmarks_finer_voxels(voxel, grain):
    assert load_recipe("street", {"data.voxel_size": voxel}).data.grain == grain

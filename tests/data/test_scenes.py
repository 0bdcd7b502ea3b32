import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from mink_openset.data import warps
from mink_openset.data.frame import to_scene
from mink_openset.data.scene import Scene
from mink_openset.data.transforms import Augmentation, crop
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud


def test_survey_coordinates_keep_their_millimetres(rng):
    xyz = rng.uniform(0, 50, (101, 3))
    near, far = (to_scene(PointCloud.from_arrays(xyz + shift), [], 0.1)[0] for shift in (0, 6.5e6))
    np.testing.assert_allclose(far.xyz, near.xyz, atol=1e-5)


@pytest.mark.parametrize(("scale", "kind"), [(1, "u1"), (1, "f4"), (1 / 255, "f8"), (257, "u2")])
def test_the_same_color_gives_the_same_features(scale, kind):
    color = np.array([[0, 51, 255], [102, 102, 204]])
    cloud = PointCloud.from_arrays(np.zeros((2, 3)), color=(color * scale).astype(kind))
    np.testing.assert_allclose(to_scene(cloud, ["color"], 0.1)[0].color, color / 255, atol=1e-6)


@pytest.mark.parametrize("kind", ["<u4", "<f4"])
def test_color_packed_into_one_field_gives_the_same_features(kind):
    packed = np.array([0x0033FF, 0xFF6666CC], "<u4").view(kind)
    cloud = PointCloud.from_arrays(np.zeros((2, 3))).with_fields({"rgb": packed})
    expected = np.array([[0, 51, 255], [102, 102, 204]]) / 255
    np.testing.assert_allclose(to_scene(cloud, ["color"], 0.1)[0].color, expected, atol=1e-6)


@pytest.mark.parametrize("scale", [0.01, 1, 600])
def test_intensity_is_measured_in_medians(scale):
    cloud = PointCloud.from_arrays(np.zeros((4, 3)), intensity=scale * np.array([0, 1, 2, 90]))
    assert to_scene(cloud, ["intensity"], 0.1)[0].intensity == pytest.approx([0, 0.5, 1, 4])


def test_a_missing_field_is_named_with_the_way_out():
    with pytest.raises(InputError, match=r"has no color field 'red'.*data\.features"):
        to_scene(PointCloud.from_arrays(np.zeros((2, 3))), ["color"], 0.1)


def test_a_crop_is_an_upright_cylinder(rng):
    xyz = rng.normal(size=(500, 3)).astype(np.float32)
    distances = np.linalg.norm(xyz[:, :2] - xyz[7, :2], axis=1)
    kept = crop(Scene(xyz, np.arange(500)), 7, 50)
    assert set(kept) == set(np.argsort(distances)[:50])


@pytest.mark.parametrize("seed", range(5))
def test_augmentation_keeps_labels_with_their_points_and_up_upright(seed):
    rng = np.random.default_rng(seed)
    xyz = rng.normal(size=(500, 3)).astype(np.float32)
    scene = Scene(xyz.copy(), np.arange(500), color=rng.random((500, 3), np.float32))
    out = Augmentation(tilt=2, thin=0.5)(scene, rng)
    matrix, residual, *_ = np.linalg.lstsq(np.c_[xyz[out.labels], np.ones(len(out))], out.xyz)
    assert residual.max() < 1e-6
    assert matrix[2, 2] / np.linalg.norm(matrix[2]) > 0.99
    assert np.corrcoef(out.color[:, 0], scene.color[out.labels, 0])[0, 1] > 0.8
    assert np.array_equal(scene.xyz, xyz)


@pytest.mark.parametrize("seed", range(5))
def test_relief_bends_the_ground_and_keeps_heights_over_it(seed):
    rng = np.random.default_rng(seed)
    ground = rng.uniform((-9, -9, 0), (9, 9, 0), (500, 3))
    scene = Scene(np.float32([*ground, *ground + np.array([0, 0, 1.5])]), np.zeros(1000))
    bent = [Augmentation(relief=3, scale=0)(scene, rng).xyz for _ in range(9)]
    assert 0.3 < max(np.ptp(xyz[:500, 2]) for xyz in bent) <= 6
    np.testing.assert_allclose(np.diff(np.reshape(bent, (9, 2, 500, 3))[..., 2], axis=1), 1.5, 1e-4)


@pytest.mark.parametrize("stray", [-1, -9999, np.nan, np.inf])
def test_one_stray_intensity_leaves_the_others_alone(stray):
    cloud = PointCloud.from_arrays(np.zeros((401, 3)), intensity=[stray, *[1, 2, 2, 3] * 100])
    assert to_scene(cloud, ["intensity"], 0.1)[0].intensity[1:5].tolist() == [0.5, 1, 1, 1.5]


@pytest.mark.parametrize("x", [2e5, -3e38, 1e300])
def test_a_scan_past_the_widest_is_named(x):
    with pytest.raises(InputError, match=r"points: is .* wide.*1,000,000 voxels"):
        to_scene(PointCloud.from_arrays([[0, 0, 0], [x, 0, 0]]), [], 0.1)


def test_elastic_distortion_is_the_blurred_noise_interpolated(rng):
    xyz = np.float32(rng.uniform(-30, 30, (5000, 3)))
    expected, starts = xyz, np.random.default_rng(1).uniform(0, warps.SIDE, (2, 3))
    for (cell, size), start in zip(warps.USUAL, starts, strict=True):
        at = (expected / cell + start).T
        moves = [
            map_coordinates(f, at, order=1, mode="grid-wrap")
            for f in np.moveaxis(warps._field(), 3, 0)
        ]
        expected = expected + size * np.stack(moves, 1)
    found = warps.warped(xyz, 1, np.random.default_rng(1))
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert (found - xyz).std() == pytest.approx(0.17, abs=0.01)


def test_jitter_has_its_spread(rng):
    scene = Scene(np.zeros((9999, 3), "f4"), np.zeros(9999, "i2"), np.full((9999, 3), 0.5, "f4"))
    shaken = Augmentation(jitter=0.005, color_jitter=0.05, color=0)(scene, rng)
    assert shaken.xyz.std(0) == pytest.approx([0.005] * 3, rel=0.03)
    assert shaken.color.std(0) == pytest.approx([0.05] * 3, rel=0.03)

import numpy as np
import pytest

from mink_openset.data.batch import Batch
from mink_openset.data.features import FEATURES, input_width
from mink_openset.data.scene import Scene
from mink_openset.data.voxels import HostVoxels


def at_points(clouds, names):
    scenes = [
        Scene(xyz, np.zeros(len(xyz)), xyz % 1, xyz[:, 0] % 1, xyz[:, 1:] % 1 > 0.5)
        for xyz in map(np.float32, clouds)
    ]
    batch = Batch.of(scenes, names, voxel_size=1)
    return batch.features.numpy()[batch.voxels.grid.point_rows[0]]


def test_height_is_over_the_lowest_voxel_nearby():
    xyz = [[0, 0, -7], [20, 0, 1], [40, 0, 9], [400, 0, 50], [400, 0, 900]]
    assert at_points([xyz], ["height"])[:, 0].tolist() == [0, 0.5, 0.5, 0, 4]


@pytest.mark.parametrize("slope", [0, 0.3, 0.7])
def test_clearance_is_over_the_ground_on_a_slope_and_beside_a_treetop(slope):
    xyz = np.indices((64, 64, 1)).reshape(3, -1).T + 0.5
    xyz[(np.abs(xyz[:, :2] - 34) < 2).all(1), 2] += 40  # No pulse gets through these leaves.
    xyz = np.vstack([xyz, [29.5, 33.5, 3.5]])
    xyz[:, 2] += slope * xyz[:, 0]
    found = at_points([xyz], ["clearance"])[:, 3:]
    heights = 8 * np.arctanh((found[[1300, -1]] + 1) / 2)
    np.testing.assert_allclose(heights, [[0] * 3, [3] * 3], atol=0.15)


def test_a_voxel_takes_the_mean_of_its_points():
    voxels = HostVoxels(np.array([[3, 0, 0], [-1, 0, 0], [3, 0, 0]]), [3])
    assert voxels.mean(np.array([[1.0], [5.0], [2.0]])).tolist() == [[5.0], [1.5]]


def test_offset_is_that_of_the_centroid():
    offsets = at_points([[[-0.75, 2.5, 0], [-0.75, 2.5, 0.5]]], ["offset"])
    assert offsets.tolist() == [[-0.5, 0, -0.5]] * 2


@pytest.mark.parametrize("spread", [(3, 3, 3), (3, 3, 0), (0, 0, 3), (0, 0, 0)])
def test_shape_matches_lapack_on_the_points_around(rng, spread):
    xyz = np.float32(rng.normal(300, spread, (300, 3)))
    found = at_points([xyz], ["shape"]).reshape(-1, 2, 6)
    for i, size in enumerate((1, 4)):
        for point in range(20):
            around = xyz[np.abs(xyz // size - xyz[point] // size).max(1) <= 1] / np.float64(size)
            covariance = np.cov(around.T, bias=True)
            expected = np.array([*np.linalg.eigvalsh(covariance)[::-1], covariance[2, 2]]) + 1e-4
            values = 10 ** (found[point, i, :5] - [0.5, 1.5, 2.5, 1.5, -1.5])
            assert values == pytest.approx([*expected, len(around)], rel=1e-3, abs=2e-4)


def test_features_depend_neither_on_the_batch_nor_on_the_origin(rng):
    a, b = (rng.normal(0, 9, (2, 900, 3)) * 64).round() / 64
    alone = at_points([a], FEATURES)
    assert alone.shape == (900, input_width(FEATURES))
    together = at_points([b, a + np.array([160, -48, 32])], FEATURES)
    np.testing.assert_allclose(together[900:], alone, atol=0.01)

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mink_openset.data.batch import Batch
from mink_openset.data.device_voxels import DeviceVoxels
from mink_openset.data.features import FEATURES
from mink_openset.data.scene import Scene
from mink_openset.sparse.cpu.maps import KernelMaps
from mink_openset.sparse.gpu import convolution, correlation
from mink_openset.sparse.gpu.engine import TritonEngine
from mink_openset.sparse.gpu.grid import DeviceGrid
from mink_openset.sparse.gpu.maps import DeviceMaps
from mink_openset.sparse.gpu.runtime import ROWS
from mink_openset.sparse.grid import Grid
from tests.sparse import oracle
from tests.sparse.oracle import SHAPES, clouds, dtypes

MANY = 20_000 if torch.cuda.is_available() else 300  # The interpreter is slow.
counts = 0, 1, 2, 13, MANY
widths = st.sampled_from([3, 32, 45, 96])
shapes = st.sampled_from([shape for shape in SHAPES if shape[0] < 5])


def engine_for(cloud, device, dtype=torch.float32):
    return TritonEngine(DeviceMaps(DeviceGrid(*cloud, 1, device)), device, dtype)


@given(clouds((0, 1, 2, 13, 3000)), st.integers(0, 4))
def test_the_voxels_are_those_of_the_cpu(device, cloud, depth):
    ours, theirs = DeviceGrid(*cloud, depth, device), Grid(*cloud, depth)
    for a, b in zip(ours.point_rows, theirs.point_rows, strict=True):
        assert a.tolist() == b.tolist()
    for level in range(depth + 2):
        assert np.array_equal(ours.coordinates(level), theirs.coordinates(level))
        assert ours.levels[level].parent.tolist() == theirs.levels[level].parent.tolist()
    assert ours.size(-1) == np.count_nonzero(cloud[1])


def test_a_cloud_may_use_every_bit_of_the_keys(device):
    cloud = np.array([[0, 0, 0], [2**21 - 1] * 3, [2**21 - 2] * 3]), [3]
    grid = DeviceGrid(*cloud, 4, device)
    assert grid.coordinates(0)[:, 1:].tolist() == cloud[0][[0, 2, 1]].tolist()
    assert [grid.size(level) for level in (1, 20, 21)] == [2, 2, 1]


def table_of(pairs):
    table = np.full((len(pairs.spans), pairs.rows), -1)
    for offset, (start, *_, end) in enumerate(pairs.spans):
        table[offset, pairs.target[start:end]] = pairs.source[start:end]
    return table


@settings(max_examples=6)
@given(clouds((0, 1, 13, 1500)))
def test_the_maps_are_those_of_the_cpu(device, cloud):
    ours, theirs = DeviceMaps(DeviceGrid(*cloud, 1, device)), KernelMaps(Grid(*cloud, 1))
    for level, size in [(0, 5), (0, 3), (1, 3), (0, 2), (0, 1)]:
        a, b = ours.get(level, size), theirs.get(level, size)
        for found, expected in (a, b), (a.transposed, b.transposed):
            table = found.table.sources.cpu().numpy()
            assert np.array_equal(table[::-1] if found.mirrored else table, table_of(expected))


def test_sorted_rows_waste_fewer_products(device, rng):
    xy = rng.uniform(0, 110, (5000, 2))
    cloud = np.column_stack([xy, 9 * np.sin(xy / 20).sum(1)]), [5000]
    table = DeviceMaps(DeviceGrid(*cloud, 1, device)).get(0, 3).table
    unsorted = sum((block >= 0).any(1).sum() for block in table.sources.split(ROWS, 1))
    assert table.blocks.counts.sum() < 0.6 * unsorted


def test_the_input_channels_are_those_of_the_cpu(device, rng):
    parts = np.float32(rng.normal(300, (9, 9, 2), (2, 400, 3)))
    scenes = [
        Scene(xyz, np.zeros(len(xyz)), xyz % 1, xyz[:, 0] % 1, xyz[:, 1:] > 300) for xyz in parts
    ]
    ours = Batch.of(scenes, FEATURES, 2, lambda *cloud: DeviceVoxels(*cloud, device))
    expected = Batch.of(scenes, FEATURES, 2).features
    torch.testing.assert_close(ours.features.cpu(), expected, rtol=0, atol=0.01)


@settings(max_examples=15)
@given(clouds(counts), dtypes, shapes, widths, widths)
def test_convolution_equals_plain_torch(device, cloud, dtype, shape, inputs, outputs):
    oracle.check_convolution(engine_for(cloud, device, dtype), cloud, dtype, shape, inputs, outputs)


@pytest.mark.parametrize(
    ("processors", "dtype", "size", "inputs", "outputs"),
    [
        (1, torch.float32, 5, 4, 32),
        (1, torch.bfloat16, 2, 192, 160),
        (1000, torch.float32, 2, 160, 70),
        (1000, torch.bfloat16, 3, 32, 32),
    ],
)
def test_each_dataflow_equals_plain_torch(
    device, monkeypatch, rng, processors, dtype, size, inputs, outputs
):
    """With many processors, programs share out a block's steps and an offset's pairs."""
    for module in (convolution, correlation):
        monkeypatch.setattr(module, "processors", lambda _: processors)
    monkeypatch.setattr(correlation, "LEAST_ROWS", 64)
    cloud = rng.normal(0, 3.5, (MANY, 3)), [MANY]
    engine = engine_for(cloud, device, dtype)
    oracle.check_convolution(engine, cloud, dtype, (size, False), inputs, outputs)


@settings(max_examples=20)
@given(clouds((0, 1, 100, MANY)), dtypes, shapes, widths, st.data())
def test_a_fused_layer_matches_plain_torch(device, cloud, dtype, shape, width, data):
    oracle.check_layer(engine_for(cloud, device, dtype), cloud, dtype, shape, width, data)


def test_the_variance_survives_a_large_mean(device, rng):
    cloud = rng.normal(0, 30, (17_000, 3)), [17_000]  # More blocks than `_tabulate` takes at once.
    oracle.check_variance_beside_a_large_mean(engine_for(cloud, device))

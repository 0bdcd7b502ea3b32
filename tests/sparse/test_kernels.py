import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from mink_openset.sparse.engine import Layer
from mink_openset.sparse.native import NativeEngine
from mink_openset.sparse.plain import PlainEngine
from tests.sparse import oracle
from tests.sparse.oracle import SHAPES, clouds, dtypes, on_cpu, run, shapes, small_integers

widths = st.sampled_from([1, 3, 7, 16, 32, 45, 96])


@pytest.mark.parametrize("engine", [NativeEngine, PlainEngine])
@pytest.mark.parametrize(("size", "up"), SHAPES)
def test_convolution_matches_dense_conv3d(rng, engine, size, up):
    torch.manual_seed(0)
    cells = rng.integers(-8, 8, (1200, 3))
    engine = on_cpu(engine, (cells, [len(cells)]))
    grid, places = engine.grid, []
    for level in range(2):
        place = np.empty((grid.size(level), 3), int)
        place[grid.point_rows[level]] = (cells + 8) >> level
        places.append(tuple(torch.from_numpy(place.T[::-1].copy())))
    source, target = (1, 0) if up else (0, int(size == 2))
    x, kernel = small_integers(grid.size(source), 5), small_integers(size**3, 5, 40)

    dense = torch.zeros(*[16 >> source] * 3, 5).index_put(places[source], x).permute(3, 0, 1, 2)
    weight = kernel.view(size, size, size, 5, 40).permute(3, 4, 0, 1, 2)
    if up:
        dense = F.conv_transpose3d(dense, weight, stride=2)
    else:
        dense = F.conv3d(dense, weight.transpose(0, 1), None, 1 + target, (size - 1) // 2)

    sparse = run(engine, Layer(kernel, size, source, up), x)
    expected = dense.permute(1, 2, 3, 0)[places[target]]
    upstream = small_integers(*expected.shape)
    torch.testing.assert_close(
        *([y, *torch.autograd.grad(y, [x, kernel], upstream)] for y in (sparse, expected))
    )


@given(clouds((0, 1, 2, 13, 300, 6000)), dtypes, shapes, widths, widths)
def test_convolution_equals_plain_torch(cloud, dtype, shape, inputs, outputs):
    engine = on_cpu(NativeEngine, cloud, dtype=dtype)
    oracle.check_convolution(engine, cloud, dtype, shape, inputs, outputs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("size", "inputs", "outputs"), [(3, 256, 256), (2, 385, 333)])
def test_a_kernel_larger_than_the_cache_equals_plain_torch(rng, dtype, size, inputs, outputs):
    cloud = rng.normal(0, 4, (700, 3)), [700]
    engine = on_cpu(NativeEngine, cloud, dtype=dtype)
    oracle.check_convolution(engine, cloud, dtype, (size, False), inputs, outputs)


@given(clouds((0, 1, 300, 3000)), dtypes, shapes, widths, st.data())
def test_a_fused_layer_matches_plain_torch(cloud, dtype, shape, width, data):
    oracle.check_layer(on_cpu(NativeEngine, cloud, dtype=dtype), cloud, dtype, shape, width, data)


def test_the_variance_survives_a_large_mean(rng):
    cloud = rng.normal(0, 30, (9000, 3)), [9000]
    oracle.check_variance_beside_a_large_mean(on_cpu(NativeEngine, cloud))


def test_float64_is_refused_and_not_misread():
    layer = Layer(torch.ones(1, 2, 32).double(), 1, 0)
    with pytest.raises(TypeError, match="float32"):
        run(on_cpu(NativeEngine, (np.zeros((1, 3)), [1])), layer, torch.ones(1, 2))

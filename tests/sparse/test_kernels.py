from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from mink_openset.sparse.engine import Layer
from mink_openset.sparse.grid import Grid
from mink_openset.sparse.maps import KernelMaps
from mink_openset.sparse.native import NativeEngine
from mink_openset.sparse.plain import PlainEngine

SHAPES = [(1, False), (3, False), (5, False), (2, False), (2, True)]
widths = st.sampled_from([1, 3, 7, 16, 32, 45, 96])
dtypes = st.sampled_from([torch.float32, torch.bfloat16])


@st.composite
def grids(draw, counts=(0, 1, 2, 13, 300, 6000)):
    """Two clouds, from all duplicates to sparse, each maybe in two clusters far apart."""
    count, spread = draw(st.sampled_from(counts)), draw(st.sampled_from([0.1, 1, 4, 25]))
    rng = np.random.default_rng(count)
    apart = rng.integers(2, size=(count, 1)) * draw(st.sampled_from([0, 900_000]))
    positions = rng.normal(0.5, spread, (count, 3)) + apart
    return Grid(positions, [count // 3, count - count // 3], depth=1)


def run(engine, grid, layer, *inputs):
    """The layer on x, and on a residual and a skip connection if they are given."""
    engine = engine(KernelMaps(grid), torch.device("cpu"))
    entered = [None if x is None else engine.enter(x) for x in inputs]
    return engine.leave([engine.apply(layer, *entered)])[0]


def small_integers(*shape):
    return torch.randint(-3, 4, shape).float().requires_grad_()


@pytest.mark.parametrize("engine", [NativeEngine, PlainEngine])
@pytest.mark.parametrize(("size", "up"), SHAPES)
def test_convolution_matches_dense_conv3d(rng, engine, size, up):
    torch.manual_seed(0)
    cells = rng.integers(-8, 8, (1200, 3))
    grid = Grid(cells, [len(cells)], depth=1)
    places = []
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

    sparse = run(engine, grid, Layer(kernel, size, source, up), x)
    expected = dense.permute(1, 2, 3, 0)[places[target]]
    upstream = small_integers(*expected.shape)
    torch.testing.assert_close(
        *([y, *torch.autograd.grad(y, [x, kernel], upstream)] for y in (sparse, expected))
    )


def check_exactly(grid, shape, inputs, outputs, dtype):
    """Sums of small integers are exact in any order, and in either precision."""
    torch.manual_seed(inputs)
    (size, up), bias = shape, small_integers(1, outputs)
    x, kernel = small_integers(grid.size(up), inputs), small_integers(size**3, inputs, outputs)
    layer = Layer(kernel, size, int(up), up, bias=bias)
    ours, theirs = (
        run(e, grid, layer, x) for e in (partial(NativeEngine, dtype=dtype), PlainEngine)
    )
    upstream = small_integers(*theirs.shape)
    found, expected = (torch.autograd.grad(y, [x, kernel, bias], upstream) for y in (ours, theirs))
    expected = theirs, expected[0].to(dtype).float(), *expected[1:]
    torch.testing.assert_close((ours, *found), expected, rtol=0, atol=0)


@given(grids(), st.sampled_from(SHAPES), widths, widths, dtypes)
def test_convolution_equals_plain_torch(grid, shape, inputs, outputs, dtype):
    check_exactly(grid, shape, inputs, outputs, dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("size", "inputs", "outputs"), [(3, 256, 256), (2, 385, 333)])
def test_a_kernel_larger_than_the_cache_equals_plain_torch(rng, dtype, size, inputs, outputs):
    grid = Grid(rng.normal(0, 4, (700, 3)), [700], depth=1)
    check_exactly(grid, (size, False), inputs, outputs, dtype)


@given(grids((0, 1, 300, 3000)), st.sampled_from(SHAPES), widths, dtypes, st.data())
def test_a_fused_layer_matches_plain_torch(grid, shape, width, dtype, data):
    training, relu, has_residual, has_skip = (data.draw(st.booleans()) for _ in range(4))
    torch.manual_seed(width)
    (size, up), ours = shape, torch.nn.BatchNorm1d(width)
    rows = grid.size(size == 2 and not up)
    ours.train(training and not 1 < rows < 20)  # So few rows would magnify rounding.
    for values in (ours.weight, ours.bias, ours.running_mean, ours.running_var):
        torch.nn.init.uniform_(values, 0.5, 2)
    theirs, kernel = deepcopy(ours), small_integers(size**3, 6, width)
    inputs = (
        small_integers(grid.size(up), 6),
        small_integers(rows, width) if has_residual else None,
        small_integers(rows, 5) if has_skip else None,
    )
    found, expected = (
        run(engine, grid, Layer(kernel, size, int(up), up, norm, relu=relu), *inputs).float()
        for engine, norm in ((partial(NativeEngine, dtype=dtype), ours), (PlainEngine, theirs))
    )

    # Where rounding has flipped a ReLU, the gradients may rightly differ.
    upstream = small_integers(*expected.shape) * ((found > 0) == (expected > 0))
    leaves = [kernel, *(x for x in inputs if x is not None)]
    results = (
        [y, *torch.autograd.grad(y, [*leaves, *norm.parameters()], upstream), *norm.buffers()][:-1]
        for y, norm in ((found, ours), (expected, theirs))
    )
    tolerance = 1e-4 if dtype == torch.float32 else 0.02
    for a, b in zip(*results, strict=True):
        assert (a - b).norm() <= tolerance * (b.norm() + upstream.norm() / 2 + 1e-3)


def test_the_variance_survives_a_large_mean(rng):
    grid, norm = Grid(rng.normal(0, 30, (9000, 3)), [9000], depth=0), torch.nn.BatchNorm1d(1)
    x = 3000 + torch.randn(grid.size(0), 1)
    y = run(NativeEngine, grid, Layer(torch.ones(1, 1, 1), 1, 0, norm=norm), x)
    torch.testing.assert_close(y, (x - x.mean()) / x.std(correction=0), rtol=0, atol=1e-3)


def test_float64_is_refused_and_not_misread():
    layer = Layer(torch.ones(1, 2, 32).double(), 1, 0)
    with pytest.raises(TypeError, match="float32"):
        run(NativeEngine, Grid(np.zeros((1, 3)), [1], depth=0), layer, torch.ones(1, 2))

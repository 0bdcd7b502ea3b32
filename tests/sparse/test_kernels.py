from copy import deepcopy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from mink_openset.sparse import plain
from mink_openset.sparse.cpu import convolution, normalization
from mink_openset.sparse.engine import Engine
from mink_openset.sparse.grid import Grid
from mink_openset.sparse.maps import KernelMaps

widths = st.sampled_from([1, 3, 7, 16, 32, 45, 96])


def assert_same_with_gradients(ours, theirs, our_inputs, their_inputs):
    upstream = torch.randn_like(theirs)
    results = zip(
        [ours, *torch.autograd.grad(ours, our_inputs, upstream)],
        [theirs, *torch.autograd.grad(theirs, their_inputs, upstream)],
        strict=True,
    )
    for a, b in results:
        torch.testing.assert_close(a, b, rtol=1e-4, atol=1e-4 * (1 + b.detach().norm().item() / 10))


@pytest.mark.parametrize("engine", [convolution, plain])
@pytest.mark.parametrize(("size", "up"), [(1, 0), (3, 0), (5, 0), (2, 0), (2, 1)])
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
    x = torch.randn(grid.size(source), 5, requires_grad=True)
    kernel = torch.randn(size**3, 5, 40, requires_grad=True)

    dense = torch.zeros(*[16 >> source] * 3, 5).index_put(places[source], x).permute(3, 0, 1, 2)
    weight = kernel.view(size, size, size, 5, 40).permute(3, 4, 0, 1, 2)
    if up:
        dense = F.conv_transpose3d(dense, weight, stride=2)
    else:
        dense = F.conv3d(dense, weight.transpose(0, 1), None, 1 + target, (size - 1) // 2)

    pairs = KernelMaps(grid).get(0, size)
    sparse = engine.convolve(x, kernel, pairs.transposed() if up else pairs)
    expected = dense.permute(1, 2, 3, 0)[places[target]]
    assert_same_with_gradients(sparse, expected, [x, kernel], [x, kernel])


@given(
    st.sampled_from([0, 1, 2, 13, 300, 6000]),
    st.sampled_from([1, 4, 25]),
    st.sampled_from([1, 2, 3, 5]),
    widths,
    widths,
    st.booleans(),
)
def test_fused_convolution_matches_plain_torch(points, spread, size, inputs, outputs, transposed):
    torch.manual_seed(points)
    cells = np.random.default_rng(points).integers(-spread, spread, (points, 3))
    pairs = KernelMaps(Grid(cells, [points // 3, points - points // 3], depth=1)).get(0, size)
    pairs = pairs.transposed() if transposed else pairs
    x = torch.randn(pairs.transposed().rows, inputs, requires_grad=True)
    kernel = torch.randn(size**3, inputs, outputs, requires_grad=True)
    fused, expected = convolution.convolve(x, kernel, pairs), plain.convolve(x, kernel, pairs)
    assert_same_with_gradients(fused, expected, [x, kernel], [x, kernel])


@given(st.sampled_from([1, 9, 256, 1000]), widths, st.booleans(), st.booleans(), st.booleans())
def test_fused_normalization_matches_torch(rows, width, training, has_residual, relu):
    torch.manual_seed(rows)
    ours = torch.nn.BatchNorm1d(width).train(training)
    for values in (ours.weight, ours.bias, ours.running_mean, ours.running_var):
        torch.nn.init.uniform_(values, 0.5, 2)
    theirs = deepcopy(ours)
    x = (2 * torch.randn(rows, width) + 3).requires_grad_()
    residual = torch.randn(rows, width, requires_grad=True) if has_residual else None
    inputs = [x, residual] if has_residual else [x]

    assert_same_with_gradients(
        normalization.normalize(x, ours, residual, relu),
        Engine.normalize(None, x, theirs, residual, relu),
        [*inputs, *ours.parameters()],
        [*inputs, *theirs.parameters()],
    )
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_float64_is_refused_and_not_misread():
    pairs = KernelMaps(Grid(np.zeros((1, 3)), [1], depth=0)).get(0, 1)
    with pytest.raises(TypeError, match="float32"):
        convolution.convolve(torch.ones(1, 2).double(), torch.ones(1, 2, 32).double(), pairs)

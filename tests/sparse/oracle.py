"""Holds a device's kernels to plain torch. A cloud is positions and the size of each part."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from hypothesis import strategies as st

from mink_openset.sparse.cpu.maps import KernelMaps
from mink_openset.sparse.engine import Layer
from mink_openset.sparse.grid import Grid
from mink_openset.sparse.plain import PlainEngine

SHAPES = [(1, False), (3, False), (5, False), (2, False), (2, True)]
shapes = st.sampled_from(SHAPES)
dtypes = st.sampled_from([torch.float32, torch.bfloat16])


@st.composite
def clouds(draw, counts):
    """Two parts, from all duplicates to sparse, each maybe in two clusters far apart."""
    count, spread = draw(st.sampled_from(counts)), draw(st.sampled_from([0.1, 1, 4, 25]))
    rng = np.random.default_rng(count)
    apart = rng.integers(2, size=(count, 1)) * draw(st.sampled_from([0, 900_000]))
    return rng.normal(0.5, spread, (count, 3)) + apart, [count // 3, count - count // 3]


def on_cpu(engine, cloud, **options):
    return engine(KernelMaps(Grid(*cloud, depth=1)), torch.device("cpu"), **options)


def run(engine, layer, *inputs):
    """The layer on x, and on a residual and a skip connection if they are given."""

    def there(tensor):
        return None if tensor is None else tensor.to(engine.device)

    layer = replace(layer, kernel=there(layer.kernel), bias=there(layer.bias))
    entered = [None if x is None else engine.enter(there(x)) for x in inputs]
    return engine.leave([engine.apply(layer, *entered)])[0].cpu()


def small_integers(*shape):
    return torch.randint(-3, 4, shape).float().requires_grad_()


def check_convolution(engine, cloud, dtype, shape, inputs, outputs):
    """Sums of small integers are exact in any order, and in either precision."""
    torch.manual_seed(inputs)
    (size, up), bias = shape, small_integers(1, outputs)
    x = small_integers(engine.grid.size(up), inputs)
    kernel = small_integers(size**3, inputs, outputs)
    layer = Layer(kernel, size, int(up), up, bias=bias)
    ours, theirs = (run(e, layer, x) for e in (engine, on_cpu(PlainEngine, cloud)))
    upstream = small_integers(*theirs.shape)
    found, expected = (torch.autograd.grad(y, [x, kernel, bias], upstream) for y in (ours, theirs))
    expected = theirs, expected[0].to(dtype).float(), *expected[1:]
    torch.testing.assert_close((ours, *found), expected, rtol=0, atol=0)


def check_layer(engine, cloud, dtype, shape, width, data):
    training, relu, has_residual, has_skip = (data.draw(st.booleans()) for _ in range(4))
    torch.manual_seed(width)
    (size, up), theirs = shape, torch.nn.BatchNorm1d(width)
    rows = engine.grid.size(size == 2 and not up)
    theirs.train(training and not 1 < rows < 20)  # So few rows would magnify rounding.
    for values in (theirs.weight, theirs.bias, theirs.running_mean, theirs.running_var):
        torch.nn.init.uniform_(values, 0.5, 2)
    ours, kernel = deepcopy(theirs).to(engine.device), small_integers(size**3, 6, width)
    inputs = (
        small_integers(engine.grid.size(up), 6),
        small_integers(rows, width) if has_residual else None,
        small_integers(rows, 5) if has_skip else None,
    )
    found, expected = (
        run(e, Layer(kernel, size, int(up), up, norm, relu=relu), *inputs).float()
        for e, norm in ((engine, ours), (on_cpu(PlainEngine, cloud), theirs))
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
        assert (a.cpu() - b).norm() <= tolerance * (b.norm() + upstream.norm() / 2 + 1e-3)


def check_variance_beside_a_large_mean(engine):
    x, norm = 3000 + torch.randn(engine.grid.size(0), 1), torch.nn.BatchNorm1d(1).to(engine.device)
    y = run(engine, Layer(torch.ones(1, 1, 1), 1, 0, norm=norm), x)
    torch.testing.assert_close(y, (x - x.mean()) / x.std(correction=0), rtol=0, atol=1e-3)

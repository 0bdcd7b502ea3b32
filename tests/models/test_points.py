import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from mink_openset.config import load_recipe
from mink_openset.data.scene import Scene
from mink_openset.inference.network import Network
from mink_openset.models import POINT_BACKBONES
from mink_openset.models.backbone import Intake
from mink_openset.models.dense import greatest
from mink_openset.models.points.adaptconv import AdaptConv
from mink_openset.models.points.clouds import MATRIX, Clouds, alike, interpolated, nearest
from mink_openset.models.points.dgcnn import Edges
from mink_openset.models.points.pointconv import PointConv
from mink_openset.models.points.pointnet2 import SetAbstraction
from mink_openset.models.points.pointtransformer import Block


@pytest.fixture
def clouds():
    torch.manual_seed(0)
    return Clouds(torch.rand(2, 40, 3), torch.randn(2, 40, 8), torch.arange(80))


def edges(values, rows):
    return values.flatten(0, 1)[rows]


def shaken(layer):
    """With norms that turn some channels round."""
    for norm in layer.modules():
        if isinstance(norm, nn.BatchNorm1d):
            nn.init.normal_(norm.weight), nn.init.normal_(norm.bias)
    return layer


# In millions, for ModelNet40's xyz, and for S3DIS's nine inputs. PointNet's for segmentation is a
# sum over its Figure 2, and the rest are the counts that the field quotes for the authors' code.
@pytest.mark.parametrize(
    ("name", "whole", "millions"),
    [
        ("pointnet", True, 3.47),
        ("pointnet2", True, 1.47),
        ("dgcnn", True, 1.81),
        ("adaptconv", True, 1.86),
        ("pointconv", True, 19.56),
        ("pointnet", False, 3.55),
        ("pointnet2", False, 0.97),
        ("dgcnn", False, 0.98),
        ("pointtransformer", False, 4.85),
    ],
)
def test_the_parameters_are_as_many_as_the_authors(name, whole, millions):
    network = POINT_BACKBONES[name](*((0, 40) if whole else (6, 13)), Intake(whole))
    assert sum(p.numel() for p in network.parameters()) / 1e6 == pytest.approx(millions, abs=0.006)


@pytest.mark.parametrize("training", [True, False])
def test_edge_conv_equals_the_papers_form_and_so_do_its_gradients(clouds, training):
    layer, x = shaken(Edges(8, 16)).train(training), clouds.features.requires_grad_()
    rows, norm = nearest(clouds.xyz, clouds.xyz, 5), nn.BatchNorm2d(16).train(training)
    norm.load_state_dict(layer.norm.state_dict())
    own = x[:, :, None].expand(-1, -1, 5, -1)
    sums = layer.linear(torch.cat([edges(x, rows) - own, own], 3))
    expected = F.leaky_relu(norm(sums.permute(0, 3, 1, 2)), 0.2).amax(3).mT
    found = layer.greatest(x, rows)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(layer.norm.running_var, norm.running_var, atol=1e-3, rtol=0)
    ours, theirs = (
        torch.autograd.grad(y.sin().sum(), [x, layer.linear.weight]) for y in (found, expected)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(greatest(layer.each(x, rows)), expected)


def test_adaptconv_makes_a_kernel_for_each_edge(clouds):
    layer, rows = AdaptConv(8, True).eval(), nearest(clouds.xyz, clouds.xyz, 5)
    own = clouds.xyz[:, :, None].expand(-1, -1, 5, -1)
    p = torch.cat([edges(clouds.xyz, rows) - own, own], 3)
    h = layer.edges.each(clouds.features, rows)
    kernels = torch.einsum("bnkh,oph->bnkop", h, layer.kernels.weight.view(64, 6, 64))
    expected = layer.norm((kernels @ p[..., None])[..., 0])
    torch.testing.assert_close(layer.each(clouds, rows), expected)


def test_set_abstraction_is_a_pointnet_on_each_ball(clouds):
    layer = shaken(SetAbstraction(8, [16], ratio=4, k=40, radius=0.4)).eval()
    found, grouped = layer(clouds), layer.layers
    weight = torch.cat([grouped.offsets.weight, grouped.first.linear.weight], 1)
    for centre, features in zip(found.xyz[1], found.features[1], strict=True):
        offsets = clouds.xyz[1] - centre
        ball = torch.cat([offsets, clouds.features[1]], 1)[offsets.norm(dim=1) <= 0.4]
        torch.testing.assert_close(features, grouped.first.finish(ball @ weight.T).amax(0))
    assert torch.equal(found.index[40:], 10 + torch.cdist(clouds.xyz[1], found.xyz[1]).argmin(1))


def test_pointconv_equals_a_weight_matrix_for_each_neighbour(clouds):
    layer = PointConv(8, (), 4, ratio=1, k=40, bandwidth=0.05).eval()
    xyz, x = clouds.xyz[0], clouds.features[0]
    sparseness = 1 / (-torch.cdist(xyz, xyz).square() / (2 * 0.05**2)).exp().sum(1, keepdim=True)
    offsets = xyz - xyz[7]
    matrices = torch.einsum("jm,omc->joc", layer.m(offsets), layer.h.linear.weight.view(4, 8, 11))
    scaled = layer.s(sparseness / sparseness.max()) * torch.cat([offsets, x], 1)
    expected = layer.h.finish(torch.einsum("joc,jc->o", matrices, scaled)[None])[0]
    torch.testing.assert_close(layer(clouds).features[0, 7], expected, atol=1e-4, rtol=1e-4)


def test_attention_follows_the_papers_equation(clouds):
    layer, xyz = Block(16).eval(), clouds.xyz[0]
    x = torch.randn(2, 40, 16)
    q, k, v = layer.qkv(layer.enter(x[0])).split(16, 1)
    near = (xyz - xyz[3]).norm(dim=1).argsort()[:16]
    delta = layer.theta(xyz[near] - xyz[3])
    weights = layer.gamma(k[near] - q[3] + delta).softmax(0)
    y = ((v[near] + delta).view(16, 8, 2) * weights[:, None]).sum(0).view(1, 16)
    expected = (x[0, 3] + layer.leave(y)[0]).relu()
    torch.testing.assert_close(layer(clouds.having(x)).features[0, 3], expected)


def test_interpolation_weighs_the_three_nearest(clouds):
    xyz = torch.rand(2, 9, 3)
    gaps, rows = torch.cdist(xyz[1], clouds.xyz[1]).topk(3, largest=False)
    expected = (F.normalize(gaps**-2, 1)[..., None] * clouds.features[1][rows]).sum(1)
    torch.testing.assert_close(interpolated(clouds, xyz)[1], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("at_once", [1, 500, 1600, 10**6])
def test_like_features_are_sought_in_their_own_cloud(clouds, monkeypatch, at_once):
    monkeypatch.setitem(MATRIX, "cpu", at_once)
    expected = torch.cdist(clouds.features, clouds.features).topk(6, largest=False).indices
    assert torch.equal(alike(clouds.features, 6), expected + torch.tensor([0, 40])[:, None, None])


@pytest.mark.parametrize("recipe", ["shapes", "demo"])
@pytest.mark.parametrize("name", POINT_BACKBONES)
def test_an_answer_depends_on_neither_the_batch_nor_the_origin(recipe, name, rng):
    changes = {"model.backbone": name, "data.points": 64, "data.features": "occupancy"}
    network = Network(load_recipe(recipe, changes | {"precision": "fp32"})).eval()
    first, second = (
        Scene(rng.random((size, 3), np.float32), np.zeros(size, np.int16)) for size in (64, 50)
    )
    alone = network(network.batch([second])).logits
    moved = Scene(second.xyz + np.float32(2), second.labels)
    together = network(network.batch([first, moved]))
    found = together.logits.to_points(together.logits.features)[64:]
    torch.testing.assert_close(found, alone.to_points(alone.features), atol=1e-4, rtol=1e-3)

    levels = together.encoder + together.decoder
    widths = network.backbone.encoder_widths + network.backbone.decoder_widths
    assert tuple(level.features.shape[1] for level in levels) == widths
    assert all(level.index[:64].max() < level.index[64:].min() for level in levels)

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from mink_openset.config import load_recipe
from mink_openset.data.scene import Scene
from mink_openset.incremental.baselines import weights
from mink_openset.inference.network import Network
from mink_openset.models.backbone import Level, Output
from mink_openset.openset.classifier import Memory
from mink_openset.openset.uss import UnknownSampleSimulator
from mink_openset.training.optimizer import Optimizer


def objects(rng, labels, size=100):
    return [Scene(rng.random((size, 3), np.float32), np.full(size, n, np.int16)) for n in labels]


def classifier(method):
    card = {"layout": "shapes", "known": ["bed", "mug"]}
    changes = {"openset.method": method, "data.card": card, "model.backbone": "pointnet"}
    return Network(load_recipe("shapes", changes | {"data.points": 100, "precision": "fp32"}))


def output(features, logits=None):
    index = torch.arange(len(features))
    last = Level(torch.nn.functional.pad(torch.tensor(features), (0, 254)), index)
    return Output(Level(torch.tensor(logits or features), index), [], [last])


@given(st.integers(0, 999), st.floats(0.1, 0.9))
def test_uss_moves_a_rigid_piece_of_another_class_in(seed, beta):
    rng = np.random.default_rng(seed)
    host, donor = objects(rng, [0, 1])
    mixed, _ = UnknownSampleSimulator(share=1, beta_min=beta, beta_max=beta).mix(
        [host, donor], 5, rng
    )
    assert np.bincount(mixed.labels)[5:].tolist() == [100 - int(100 * beta), int(100 * beta)]
    assert np.isin(mixed.xyz[mixed.labels == 5], host.xyz).all()
    gaps = np.abs(pdist(mixed.xyz[mixed.labels == 6][:8])[:, None] - pdist(donor.xyz))
    assert gaps.min(1).max() < 1e-5


def test_uss_mixes_a_tenth_even_where_all_are_of_one_class(rng):
    uss = UnknownSampleSimulator()
    for labels in [0, 1] * 500, [0] * 1000:
        mixed = uss.mix(objects(rng, labels, 10), 2, rng)
        assert 75 < sum(scene.labels.max() > 1 for scene in mixed) < 125


def test_uss_takes_its_piece_from_the_one_object_of_another_class(rng):
    scenes = objects(rng, [0] * 9 + [1])
    scenes[-1].xyz[:] = 0
    for mixed in UnknownSampleSimulator(share=1).mix(scenes, 2, rng)[:-1]:
        assert np.ptp(mixed.xyz[mixed.labels == 3], axis=0).max() < 1e-5


def test_a_few_objects_do_not_replace_the_many_that_are_remembered():
    memory = Memory(1, 1)
    memory.renew(torch.zeros(4, 1), torch.tensor([0, 0, 0, 1]))
    memory.renew(torch.ones(3, 1), torch.tensor([0, 1, 2]))
    assert memory.labels[:, 0].tolist() == [0, 0, 0, 1, 2]
    assert memory.summaries[:, 0].tolist() == [0, 0, 0, 1, 1]


def test_a_point_backbones_weights_decay_and_a_cosines_vectors_are_among_them():
    network = classifier("cosine")
    assert any(tensor is network.method.vectors for tensor in weights(network))
    vectors = network.method.vectors
    vectors.grad = torch.zeros_like(vectors)
    before = vectors.detach().clone()
    Optimizer(network, 0.5).step(0.1)
    assert torch.allclose(vectors, 0.95 * before)


def test_a_mixed_object_is_of_the_extra_class_and_only_its_moved_points_are_simulated():
    method, labels = classifier("pointcam").method, torch.tensor([1, 2, 3])
    assert method.targets(labels).tolist() == [1, 2, 2]
    assert method.is_simulated(labels).tolist() == [False, False, True]


def test_use_gives_an_object_the_mean_of_its_points(rng):
    network = classifier("pointcam").eval()
    batch = network.batch(objects(rng, [0, 1]))
    found = network(batch)
    each = network.method.upe(found.encoder, torch.from_numpy(batch.points.xyz))
    scores = network.method.scores(found, batch, ["upe"])["upe"]
    torch.testing.assert_close(scores, each.view(2, 100).mean(1).repeat_interleave(100))


def test_the_nearest_feature_is_at_a_chord():
    method = classifier("none").method
    method.memory.last = torch.eye(2, 256)
    scores = method.scores(output([[5.0, 0.0], [3.0, 3.0]]), None, ["nearest"])["nearest"]
    assert scores.tolist() == pytest.approx([0, 2 * math.sin(math.pi / 8)], abs=1e-3)


def test_cosines_and_their_margin(rng):
    network = classifier("subarcface")
    method, batch = network.method, network.batch(objects(rng, [1]))
    with torch.no_grad():
        method.vectors.zero_()[:, 2] = 1
        method.vectors[1, :3] = torch.tensor([[7.0, 0], [0, 2], [0, 0]])
    seen = output([[math.cos(0.3), math.sin(0.3)]])
    cosines = [math.cos(0.3), math.sin(0.3)]
    assert (method.eval().logits(seen, batch) / 16)[0].tolist() == pytest.approx(cosines)
    widened = [cosines[0], math.cos(math.pi / 2 - 0.3 + 0.5)]
    assert (method.train().logits(seen, batch) / 16)[0].tolist() == pytest.approx(widened, abs=1e-5)
    assert method.scores(output([[8.0, 4.0]]), batch, ["cosine"])["cosine"].item() == -0.5


def test_outlier_exposure_fine_tunes_mixes_towards_a_uniform_output(rng):
    network = classifier("oe")
    early, late = (network.method.mix(objects(rng, [0, 1] * 20), rng, done) for done in (0.1, 0.9))
    assert max(s.labels.max() for s in early) == 1 < max(s.labels.max() for s in late)
    seen, batch = output([[9.0, 0.0], [math.log(3), 0.0]]), network.batch(objects(rng, [0, 2]))
    expected = 0.5 * -(math.log(3 / 4) + math.log(1 / 4)) / 2
    assert network.method.losses(seen, batch)["oe"].item() == pytest.approx(expected)

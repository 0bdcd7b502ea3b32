"""Whole networks on the Triton kernels, beside the CPU's."""

import warnings

import numpy as np
import pytest
import torch

import mink_openset
from mink_openset.config import load_recipe
from mink_openset.inference.network import Network
from mink_openset.sparse import select
from mink_openset.training.sampler import Sampler
from mink_openset.training.trainer import Objective, Trainer

SCORES = "maxlogit", "raycam"

needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def trainer_on(device, recipe, **changes):
    points = 1500 if torch.cuda.is_available() else 60
    changes |= {"train.crop_points": points, "engine": "native", "device": str(device)}
    config = load_recipe(recipe, changes)
    return Trainer(Network(config), Sampler(config))


def step_and_verdict(trainer):
    network = trainer.network
    for key, parameter in network.named_parameters():
        if key.endswith("bn.bias"):
            torch.nn.init.constant_(parameter, 3)  # Rounding then flips few ReLUs.
    losses = Objective(network, trainer.sampler.frequencies)(trainer.draw())
    losses["total"].backward()
    gradient = torch.cat([parameter.grad.flatten() for parameter in network.parameters()])
    verdict = network.judge(trainer.sampler.draw(np.random.default_rng(0), 60), SCORES)
    return losses["total"].cpu(), gradient.cpu(), *map(torch.from_numpy, verdict.scores.values())


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("fp32", 2e-3), pytest.param("bf16", 0.2, marks=needs_a_gpu)]
)
def test_a_step_and_a_prediction_match_the_cpu(device, recipe, monkeypatch, precision, tolerance):
    method = {"openset.method": "raycam"}
    expected = step_and_verdict(trainer_on("cpu", recipe, precision="fp32", **method))
    if device.type == "cpu":
        monkeypatch.setattr(select, "resolve_engine", lambda *_: "triton")
    trainer = trainer_on(device, recipe, precision=precision, **method)
    assert trainer.network.engine.func.__name__ == "TritonEngine"
    for a, b in zip(step_and_verdict(trainer), expected, strict=True):
        assert (a - b).norm() <= tolerance * b.norm()


@needs_a_gpu
def test_the_host_never_waits_for_the_network(device, recipe):
    trainer = trainer_on(device, recipe, precision="bf16")
    trainer.step()
    batch = trainer.draw()
    with warnings.catch_warnings(action="ignore"):  # That this mode is a prototype.
        torch.cuda.set_sync_debug_mode("error")
    try:
        trainer.network(batch).logits.features.sum().backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(p.grad.isfinite().all() for p in trainer.network.backbone.parameters())


@needs_a_gpu
@pytest.mark.parametrize(
    ("engine", "precision"), [("auto", "fp32"), ("native", "fp32"), ("native", "bf16")]
)
def test_a_model_trained_on_a_gpu_works_on_a_cpu(cli, recipe, scan, tmp_path, engine, precision):
    settings = "device=cuda", f"engine={engine}", f"precision={precision}"
    cli("train", recipe, "--out", tmp_path, *(f"--set={setting}" for setting in settings))
    on_gpu, on_cpu = (mink_openset.load(tmp_path, device=d).predict(scan) for d in ("cuda", "cpu"))
    truth = np.fromfile(scan.parents[1] / "labels/000000.label", "<u4") & 0xFFFF
    assert np.mean(on_gpu.labels == truth) > 0.85  # 8% of the points are of no known class.
    assert np.mean(on_gpu.labels == on_cpu.labels) > 0.98

"""The training loop."""

import math
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from mink_openset.config import TrainSettings
from mink_openset.data.batch import Batch
from mink_openset.errors import InputError
from mink_openset.inference.network import Network
from mink_openset.progress import track
from mink_openset.training.folder import RunFolder
from mink_openset.training.losses import class_weights, segmentation_losses
from mink_openset.training.optimizer import Optimizer
from mink_openset.training.sampler import Sampler

LOG_EVERY = 10
MAX_GRADIENT_NORM = 5.0


def learning_rate(step: int, train: TrainSettings) -> float:
    """A linear warm-up, then half a cosine down to zero."""
    warmup = math.ceil(train.warmup * train.steps)
    if step < warmup:
        return train.learning_rate * (step + 1) / warmup
    return (
        train.learning_rate * (1 + math.cos(math.pi * (step - warmup) / (train.steps - warmup))) / 2
    )


class Trainer:
    """A step's randomness comes from the seed and the step's number alone, so the weights and the
    optimizer are all that a checkpoint needs."""

    def __init__(self, network: Network, sampler: Sampler) -> None:
        self.network, self.sampler, self.config = network, sampler, network.config
        self.done, self._note = 0, ""
        train = self.config.train
        logits = network.classes + network.method.extra_logits
        weights = class_weights(sampler.frequencies, train.balance_loss, logits)
        self._weights = weights.to(network.device)
        self._parameters = list(network.parameters())
        self.optimizer = Optimizer(network, train.weight_decay)

    def fit(self, folder: RunFolder, curves: SummaryWriter) -> None:
        train, recent = self.config.train, []
        for _ in track(range(self.done, train.steps), "training", lambda: self._note):
            recent.append(self.step())
            last = self.done == train.steps
            if self.done % LOG_EVERY == 0 or last:
                means = {name: np.mean([step[name] for step in recent]) for name in recent[0]}
                for name, value in means.items():
                    curves.add_scalar(name, value, self.done)
                self._note, recent = f"loss {means['loss/total']:.3f}", []
            if self.done % train.checkpoint_every == 0 or last:
                folder.save_checkpoint(self.state())

    def step(self) -> dict[str, float]:
        """Trains on one batch, and returns the figures for TensorBoard."""
        started, network, train = time.perf_counter(), self.network, self.config.train
        # Two streams, so that every method trains on the same crops.
        crops, simulation = np.random.default_rng([self.config.seed, self.done]).spawn(2)
        scenes = [self.sampler.draw(crops) for _ in range(train.batch_size)]
        batch = network.batch([network.method.simulate(scene, simulation) for scene in scenes])

        losses = self._losses(batch)
        rate = learning_rate(self.done, train)
        self._descend(losses["total"], rate)
        self.done += 1
        return {
            **{f"loss/{name}": loss.item() for name, loss in losses.items()},
            "train/learning_rate": rate,
            "train/points_per_second": len(batch.points) / (time.perf_counter() - started),
        }

    def _losses(self, batch: Batch) -> dict[str, Tensor]:
        network = self.network
        if not network.training:
            network.train()
        output = network(batch)
        labels = torch.from_numpy(batch.points.labels).to(network.device)
        losses = segmentation_losses(output.logits, labels, self._weights, self.config.train.dice)
        losses |= network.method.losses(output, batch)
        return losses | {"total": torch.stack(list(losses.values())).sum()}

    def _descend(self, loss: Tensor, rate: float) -> None:
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM, foreach=True)
        if not norm.isfinite():
            raise InputError(
                f"train.learning_rate: training diverged at step {self.done + 1}; lower it"
            )
        self.optimizer.step(rate)

    def state(self) -> dict[str, Any]:
        return {
            "step": self.done,
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.done = state["step"]
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimizer"])

"""One step of training, and the state that it changes."""

import math
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from mink_openset import ranks
from mink_openset.config import TrainSettings
from mink_openset.data.batch import Batch
from mink_openset.data.scene import Scene
from mink_openset.incremental.learner import Learner
from mink_openset.inference.network import Network
from mink_openset.training.loaders import Loaders
from mink_openset.training.losses import class_weights, segmentation_losses
from mink_openset.training.optimizer import Optimizer
from mink_openset.training.sampler import Sampler

MAX_GRADIENT_NORM = 5.0
BEGINNING_CROPS = 32
OBJECTS = 40  # that a classifier measures, for each crop that a segmenter would
LOADERS = 6  # threads, for a GPU


def learning_rate(step: int, train: TrainSettings) -> float:
    """A linear warm-up, then half a cosine down to zero."""
    warmup = math.ceil(train.warmup * train.steps)
    if step < warmup:
        return train.learning_rate * (step + 1) / warmup
    return (
        train.learning_rate * (1 + math.cos(math.pi * (step - warmup) / (train.steps - warmup))) / 2
    )


class Skipped(Exception):
    """A step that changed nothing, on any rank. The message is the cause and the way out."""


class Objective(nn.Module):
    """From a batch to its losses. It is one module because DDP must see every parameter used."""

    def __init__(
        self, network: Network, frequencies: np.ndarray, learner: Learner | None = None
    ) -> None:
        super().__init__()
        self.network, self._train, self._learner = network, network.config.train, learner
        logits = network.classes + min(network.method.extra_logits, 1)
        weights = class_weights(frequencies, self._train.balance_loss, logits)
        self._weights = weights.to(network.device)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        output = self.network(batch)
        labels = torch.from_numpy(batch.points.labels).to(self.network.device)
        labels = self.network.method.targets(labels)
        labels = self._learner.targets(labels) if self._learner else labels
        logits = self._learner.logits(output) if self._learner else output.logits
        losses = segmentation_losses(logits, labels, self._weights, self._train.dice)
        if self._learner:
            losses = self._learner.losses(losses, logits, labels, output, batch)
        losses |= self.network.method.losses(output, batch)
        losses |= {} if output.penalty is None else {"penalty": output.penalty}
        return losses | {"total": torch.stack(list(losses.values())).sum()}


class Trainer:
    """A step's randomness comes from the seed, the step's number and the rank alone, so the weights
    and the optimizer are all that a checkpoint needs."""

    def __init__(self, network: Network, sampler: Sampler, learner: Learner | None = None) -> None:
        self.network, self.sampler, self.config = network, sampler, network.config
        self.done = self.skipped = 0
        self.optimizer = Optimizer(
            network, self.config.train.weight_decay, self.config.train.optimizer
        )
        self._parameters = list(network.parameters())
        self._statistics = [b for name, b in network.named_buffers() if ".running_" in name]
        train = self.config.train
        self._rank, self._share = ranks.rank(), math.ceil(train.batch_size / ranks.count())
        threads = (
            LOADERS * (network.device.type == "cuda") if train.loaders is None else train.loaders
        )
        self.loaders = Loaders(partial(self.scenes, train.crop_points), threads, train.steps)
        self._learner = learner
        if learner:
            learner.begin(self._clean_batches(BEGINNING_CROPS))
        objective = Objective(network, sampler.frequencies, learner)
        self._objective = DistributedDataParallel(objective) if ranks.count() > 1 else objective

    def step(self) -> dict[str, float]:
        """Trains on one batch, and returns the figures for TensorBoard."""
        started, batch = time.perf_counter(), self.draw()
        rate, statistics = learning_rate(self.done, self.config.train), torch.cat(self._statistics)
        self.done += 1
        if not self.network.training:
            self.network.train()
        if self._learner:
            self._learner.before_step()
        seed = np.random.default_rng([self.config.seed, self.done, self._rank, 1]).integers(2**62)
        torch.manual_seed(seed)  # for dropout
        losses = self._objective(batch)
        losses["total"].backward()
        norm = nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM, foreach=True)

        own = torch.stack([*losses.values(), norm, torch.cat(self._statistics).sum()]).tolist()
        counts = len(batch.points), np.count_nonzero(batch.points.labels >= 0)
        totals = np.array(ranks.gather([*own, *counts])).sum(0)
        *_, points, labelled = totals
        if not labelled:
            self._undo(statistics)
            raise Skipped("no batch had a labelled point; raise train.crop_points")
        if not np.isfinite(totals).all():
            self._undo(statistics)
            raise Skipped("training has diverged; lower train.learning_rate")

        self.optimizer.step(rate)
        if self._learner:
            self._learner.after_step()
        return {
            **{f"loss/{name}": totals[i] / ranks.count() for i, name in enumerate(losses)},
            "train/learning_rate": rate,
            "train/seconds": (seconds := time.perf_counter() - started),
            "train/points_per_second": points / seconds,
        }

    def scenes(self, points: int, step: int) -> list[Scene]:
        """This rank's share of a step's crops, with their simulated unknowns."""
        # Two streams, so that every method trains on the same crops.
        rng = np.random.default_rng([self.config.seed, step, self._rank])
        crops, simulation = rng.spawn(2)
        take = partial(self.network.method.crop, rng=simulation)
        scenes = [self.sampler.draw(crops, points, take) for _ in range(self._share)]
        return self.network.method.mix(scenes, simulation, step / self.config.train.steps)

    def draw(self) -> Batch:
        """The next step's scenes, narrowed until they fit `train.max_voxels`."""
        train, scenes = self.config.train, self.loaders.take(self.done)
        points = train.crop_points
        while True:
            batch = self.network.batch(scenes)
            room = train.max_voxels / batch.voxels.grid.size(0)
            if room >= 1 or points == 1:
                return batch
            points = max(int(0.95 * room * min(max(map(len, scenes)), points)), 1)
            scenes = self.scenes(points, self.done)

    def _undo(self, statistics: Tensor) -> None:
        self.skipped += 1
        self.network.zero_grad()
        before = statistics.split([len(buffer) for buffer in self._statistics])
        for buffer, values in zip(self._statistics, before, strict=True):
            buffer.copy_(values)

    def agree(self) -> None:
        """Gives every rank the first one's batch-norm statistics. The weights never differ."""
        if ranks.count() > 1:
            for buffer in self._statistics:
                torch.distributed.broadcast(buffer, 0)

    @torch.no_grad()
    def measure(self, crops: int) -> None:
        """Fits the method to the network as it now is."""
        network = self.network.eval()
        network.method.fit((network(batch), batch) for batch in self._clean_batches(crops))

    def _clean_batches(self, count: int) -> Iterator[Batch]:
        """Of one crop each or of objects, with nothing simulated. Every rank draws the same."""
        rng, train = np.random.default_rng(self.config.seed), self.config.train
        if self.config.data.card.whole:
            objects = self.sampler.objects(rng, count * OBJECTS)
            while some := list(islice(objects, self._share)):
                yield self.network.batch(some)
            return
        for _ in range(count):
            yield self.network.batch(
                [self.sampler.draw(rng, min(train.crop_points, train.max_voxels))]
            )

    def state(self) -> dict[str, Any]:
        return {
            "step": self.done,
            "skipped": self.skipped,
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.done, self.skipped = state["step"], state["skipped"]
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimizer"])

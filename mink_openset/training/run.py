"""A whole run: train, calibrate, evaluate, and label one scene as an example."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mink_openset import io, ranks
from mink_openset.config import Config
from mink_openset.documents import flatten
from mink_openset.inference.evaluation import Evaluation
from mink_openset.inference.model import Model
from mink_openset.inference.network import Network
from mink_openset.inference.store import StoredModel
from mink_openset.models.pretrained import start_from
from mink_openset.progress import say
from mink_openset.training.course import Course
from mink_openset.training.curves import Curves, read_curves
from mink_openset.training.folder import RunFolder
from mink_openset.training.loop import fit
from mink_openset.training.sampler import Sampler
from mink_openset.training.trainer import Trainer
from mink_openset.viz.report import write_report

MEASURED_CROPS = 128


def train(config: Config, folder: RunFolder, resume: bool = False) -> dict[str, Any]:
    """Returns the validation metrics. Nothing is written until all the data has been read."""
    config = folder.settle(config, resume)
    if folder.finished():
        say(f"{folder.path} is already finished")
        return folder.load_metrics()

    network = Network(config)
    if config.model.weights and not folder.checkpoint.exists():
        start_from(config.model.weights, network.backbone, network.classes)
    course = Course.of(config, network)
    trainer = Trainer(network, Sampler(config, course.scenes), course.learner)

    with folder.claim(config, resume):
        if state := folder.load_checkpoint():
            trainer.restore(state)
        devices = f"{ranks.count()} × " * (ranks.count() > 1) + network.device.type
        lesson = f" and {config.learn.method}" * bool(course.learner)
        things = "objects" if config.data.card.whole else "scenes"
        say(
            f"Training {config.model.backbone} with {config.openset.method}{lesson} on "
            f"{len(course.scenes)} {things} ({devices}, {config.precision}), "
            f"steps {trainer.done} to {config.train.steps}"
        )
        curves = Curves(folder.path, trainer.done + 1)
        fit(trainer, course.validation, folder, curves)
        trainer.agree()
        trainer.measure(min(MEASURED_CROPS, config.train.steps))
        evaluation = Evaluation(network, course.validation)
        same = course.calibration is course.validation
        known = evaluation if same else Evaluation(network, course.calibration)
        return _finish(network, evaluation, course.thresholds(known), folder, curves)


@ranks.once
def _finish(
    network: Network,
    evaluation: Evaluation,
    thresholds: dict[str, np.ndarray],
    folder: RunFolder,
    curves: Curves,
) -> dict[str, Any]:
    validation = evaluation.split
    StoredModel(network.config, network.state_dict(), thresholds).write(folder.model)

    model = Model(network, thresholds)
    cloud = next(filter(len, chain.from_iterable(map(validation.source.read, validation.names))))
    suffix = io.output_name(Path(cloud.source)).suffix
    io.write(cloud, folder.example / f"scan{suffix}")
    model.predict(cloud).save(folder.example / f"scan.labelled{suffix}")

    metrics = evaluation.metrics(model.threshold)
    figures = {
        f"val/{k.replace('.', '/')}": v for k, v in flatten(metrics | {"places": {}}).items()
    }
    curves.add(
        {k: v for k, v in figures.items() if isinstance(v, float)}, network.config.train.steps
    )
    write_report(folder.report, model, evaluation, read_curves(folder.path))
    folder.save_metrics(metrics)  # Last, because it marks the run as finished.
    return metrics

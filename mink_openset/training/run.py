"""A whole run: train, calibrate, evaluate, and label one scene as an example."""

from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from mink_openset import io
from mink_openset.config import Config
from mink_openset.data.split import Split
from mink_openset.errors import InputError
from mink_openset.inference.evaluation import Evaluation
from mink_openset.inference.model import Model
from mink_openset.inference.network import Network
from mink_openset.inference.store import StoredModel
from mink_openset.progress import say
from mink_openset.settings import flatten
from mink_openset.training.folder import RunFolder
from mink_openset.training.loop import Trainer
from mink_openset.training.sampler import Sampler, count_known


def train(config: Config, folder: RunFolder, resume: bool = False) -> dict[str, Any]:
    """Returns the validation metrics. Nothing is written until all the data has been read."""
    config = folder.settle(config, resume)
    if folder.finished:
        say(f"{folder.path} is already finished")
        return folder.load_metrics()

    network = Network(config)
    validation, sampler = Split(config.data, "val"), Sampler(config)
    trained_on = {Path(name).resolve() for name in sampler.split.names}
    if shared := [name for name in validation.names if Path(name).resolve() in trained_on]:
        raise InputError(f"{shared[0]}: is in both train and val; change data.splits")
    count_known(validation, "val")
    trainer = Trainer(network, sampler)

    with folder.claim(config, resume):
        if folder.checkpoint.exists():
            trainer.restore(folder.load_checkpoint())
        say(
            f"Training {config.model.backbone} with {config.openset.method} on "
            f"{len(trained_on)} scenes ({network.device}, {config.precision}), "
            f"steps {trainer.done} to {config.train.steps}"
        )
        with SummaryWriter(folder.path, purge_step=trainer.done + 1) as curves:
            trainer.fit(folder, curves)
            metrics = _finish(network, validation, folder)
            for name, value in flatten(metrics, "val.").items():
                if isinstance(value, float):
                    curves.add_scalar(name.replace(".", "/"), value, trainer.done)
    return metrics


def _finish(network: Network, validation: Split, folder: RunFolder) -> dict[str, Any]:
    evaluation = Evaluation(network, validation)
    thresholds = evaluation.thresholds()
    StoredModel(network.config, network.state_dict(), thresholds).write(folder.model)

    model = Model(network, thresholds)
    cloud, _ = validation.source.read(validation.names[0])
    suffix = io.output_name(Path(cloud.source)).suffix
    io.write(cloud, folder.example / f"scan{suffix}")
    model.predict(cloud).save(folder.example / f"scan.labelled{suffix}")

    metrics = evaluation.metrics(model.threshold)
    folder.save_metrics(metrics)  # Last, because it marks the run as finished.
    return metrics

"""What TensorBoard shows besides the losses: validation as training goes, and a simulated scene."""

import numpy as np

from mink_openset import ranks
from mink_openset.data.scene import IGNORED
from mink_openset.data.split import Split
from mink_openset.inference.evaluation import Evaluation
from mink_openset.training.curves import Curves
from mink_openset.training.trainer import Trainer
from mink_openset.viz import palette
from mink_openset.viz.pictures import picture
from mink_openset.viz.views import categories

SAMPLE, OBJECTS = 6, 200  # of the validation scans, or objects
CROPS = 24  # to fit the method on
WIDTH = 900


def look(trainer: Trainer, validation: Split, curves: Curves) -> None:
    """Changes nothing that training depends on."""
    _draw(trainer, curves)
    trainer.measure(min(CROPS, trainer.done))
    sample = OBJECTS if validation.card.whole else SAMPLE
    evaluation = Evaluation(trainer.network, validation, sample)
    figures, wanted = evaluation.figures(), (evaluation.task.overall.key, "aupr", "auroc")
    names = [name for name in wanted if figures[name] is not None]
    curves.add({f"sample/{name}": figures[name] for name in names}, trainer.done)


@ranks.once
def _draw(trainer: Trainer, curves: Curves) -> None:
    """The next step's crop with the most simulated points."""
    simulated = trainer.network.classes
    scenes = trainer.scenes(trainer.config.train.crop_points, trainer.done)
    scene = max(scenes, key=lambda scene: np.count_nonzero(scene.labels >= simulated))
    swatches = [*palette.of_classes(trainer.sampler.split.card.known).items()]
    swatches += [("simulated unknown", palette.UNKNOWN), ("ignored", palette.PALE)]
    painting = categories("A training scene", scene.labels.clip(IGNORED, simulated), swatches)
    curves.show("train/scene", picture(scene.xyz, [painting], WIDTH), trainer.done)

"""Where an open-set method plugs into training and prediction."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from mink_openset.data.batch import Batch
from mink_openset.data.scene import Scene
from mink_openset.data.settings import DataSettings
from mink_openset.models.backbone import Backbone, Output
from mink_openset.openset.objects import ObjectSimulator
from mink_openset.openset.sampling import spread_sample
from mink_openset.openset.scorers import SCORERS, Evidence, Scorer
from mink_openset.openset.statistics import Statistics
from mink_openset.openset.upe import EstimatorSettings
from mink_openset.openset.ups import UnknownPointSimulator
from mink_openset.openset.uss import UnknownSampleSimulator
from mink_openset.settings import Settings

FITTED_POINTS = 4096  # of each batch


class MethodSettings(Settings):
    ups: UnknownPointSimulator = UnknownPointSimulator()
    uss: UnknownSampleSimulator = UnknownSampleSimulator()
    upe: EstimatorSettings = EstimatorSettings()
    objects: ObjectSimulator = ObjectSimulator()


class Method(nn.Module):
    """Closed-set training, which every other method extends. The hooks come in this order."""

    extra_logits: ClassVar[int] = 0  # that the backbone gives, beyond the known classes'
    scorers: ClassVar[tuple[str, ...]] = tuple(SCORERS)  # The first is the default.
    # For `discover`: the scorer that gives log-odds, and the least mean that counts as an object.
    evident: ClassVar[tuple[str, float] | None] = None

    def __init__(self, settings: MethodSettings, data: DataSettings, backbone: Backbone) -> None:
        super().__init__()
        self.settings, self.data, self.classes = settings, data, len(data.task.known)
        self.classify: Callable[[Tensor], Tensor] = backbone.classify
        self.statistics = Statistics(backbone.decoder_widths, self.classes)

    @property
    def sharpest(self) -> str:
        """The score that best tells where an unknown thing ends."""
        return self.scorers[0]

    def crop(self, scene: Scene, rows: np.ndarray, rng: np.random.Generator) -> Scene:
        """Those rows of a training scene, while it still lies as it was scanned."""
        return scene.take(rows)

    def simulate(self, scene: Scene, rng: np.random.Generator) -> Scene:
        """Alters a crop that has been augmented, before it is voxelized."""
        return scene

    def mix(self, scenes: Sequence[Scene], rng: np.random.Generator, done: float) -> list[Scene]:
        """Alters a step's scenes together. `done` is the share of the training that is over."""
        return [self.simulate(scene, rng) for scene in scenes]

    def logits(self, output: Output, batch: Batch) -> Tensor:
        """For the known classes, and then for the simulated one if there is one."""
        return output.logits.features

    def targets(self, labels: Tensor) -> Tensor:
        """What those logits are trained towards, for each point."""
        return labels

    def losses(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        """Weighted terms that join the segmentation loss."""
        return {}

    def fit(self, passes: Iterable[tuple[Output, Batch]]) -> None:
        """Measures the trained network, on training crops with nothing simulated."""
        features, labels = [], []
        for output, batch in passes:
            known = np.flatnonzero(batch.points.labels >= 0)
            points = known[spread_sample(len(known), FITTED_POINTS)]
            chosen = batch.voxels.tensor(points).to(output.logits.index.device)
            features.append([level.features[level.index[chosen]] for level in output.decoder])
            labels.append(torch.from_numpy(batch.points.labels[points]).to(chosen))
        if sum(map(len, labels)):
            self.statistics.fit(
                list(map(torch.cat, zip(*features, strict=True))), torch.cat(labels)
            )

    def own_scorers(self) -> dict[str, Scorer]:
        return {}

    def scores(self, output: Output, batch: Batch, names: Iterable[str]) -> dict[str, Tensor]:
        """Those of `scorers`, for every point."""
        table = SCORERS | self.own_scorers()
        evidence = Evidence(batch, output, self.classes, self.classify, self.statistics, table)
        return {name: evidence[name] for name in names}

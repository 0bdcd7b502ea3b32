"""The rest of a new class, where only some of its points are labelled.

`discover` finds some of the cars. The others would be taught as fences, so the label goes to
whatever looks like those that have it.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from mink_openset import ranks
from mink_openset.data.cells import members
from mink_openset.data.scene import IGNORED, Scene
from mink_openset.data.split import Split
from mink_openset.incremental.part import Teacher
from mink_openset.incremental.trust import DOUBTED
from mink_openset.openset.links import Links
from mink_openset.openset.statistics import Gaussians
from mink_openset.progress import track

SAMPLE = 10_000  # rows of each class, if every scan has it
NEAR = 0.05  # the share of labelled rows around one that is left out
UNSURE = -8  # Above this log-likelihood ratio of a new class to its rivals, it may be the one.

Labeller = Callable[[Scene], np.ndarray]


class Spreading:
    """Has a Gaussian on the teacher's features for each old and new class. What the teacher doubts
    and nobody named has its own, by the class that it passes for, and so stays unknown."""

    def __init__(self, teacher: Teacher, scenes: Split) -> None:
        self._teacher, self._classes = teacher, len(scenes.card.known)
        most = SAMPLE // len(scenes) + 1

        def sample(index: int) -> list[tuple[Tensor, Tensor]]:
            tiles = filter(len, (tile() for tile in scenes.tiles(index)))
            return [self._sample(scene, most) for scene in tiles]

        scans = track(ranks.share_out(sample, range(len(scenes))), "comparing", total=len(scenes))
        features, kinds = map(torch.cat, zip(*(t for tiles in scans for t in tiles), strict=True))
        found, numbers = kinds.unique(return_inverse=True)
        self._kinds, self._gaussians = found.numpy(), Gaussians(features.shape[1], len(found))
        self._gaussians.fit(features, numbers)

    def after(self, label: Labeller, unsure: int) -> Labeller:
        """That labeller, with the new classes spread over its guesses. What looks more like an
        unnamed thing than like either is taught no old class, and to be of no new one."""
        old = self._kinds < self._teacher.network.classes
        new = ~old & (self._kinds < self._classes)

        def spread(scene: Scene) -> np.ndarray:
            links, features, _ = self._look(scene)
            fits = -self._gaussians.distances(features).numpy() / 2
            over_all, over_old = (
                links.smoothed((fits[new] - fits[rivals].max(0, initial=-1e6)).T)[links.rows]
                for rivals in (~new, old)
            )
            cases = [
                (scene.labels >= 0, scene.labels),
                (over_all.max(1) > 0, self._kinds[new][over_all.argmax(1)]),
                (over_all.max(1) > UNSURE, unsure),
                (over_old.max(1) > UNSURE, IGNORED),
            ]
            labels = np.select([rows for rows, _ in cases], [own for _, own in cases], label(scene))
            return labels.astype(scene.labels.dtype)

        return spread

    def _sample(self, scene: Scene, most: int) -> tuple[Tensor, Tensor]:
        """Rows that hang together with labelled ones may be more of the same, and are left out."""
        links, features, kinds = self._look(scene)
        new, labelled = scene.labels >= self._teacher.network.classes, np.zeros(len(kinds), bool)
        kinds[links.rows[new]], labelled[links.rows[new]] = scene.labels[new], True
        clear = labelled | (links.smoothed(labelled[:, None])[:, 0] < NEAR)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(clear))
        rows = np.hstack([rows[own[:most]] for own in members(kinds[rows])])
        return features[rows], torch.from_numpy(kinds[rows])

    @torch.inference_mode()
    def _look(self, scene: Scene) -> tuple[Links, Tensor, np.ndarray]:
        """With each row's features at all levels, and the teacher's class for it. A doubted row's
        comes after all the classes."""
        teacher = self._teacher
        output, scores = teacher.network.look(scene, [teacher.scorer], features=True)
        links = Links(output, scene.xyz, teacher.data.grain)
        features = torch.cat([links.features(level) for level in range(len(output.decoder))], 1)
        guesses = output.logits.features[:, : teacher.network.classes].argmax(1).numpy(force=True)
        doubt = scores[teacher.scorer] > teacher.threshold(DOUBTED)
        return links, features, guesses + self._classes * doubt.numpy(force=True)[links.points]

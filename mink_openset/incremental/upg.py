"""UPG, uncertainty-aware pseudo-label generation (Yang, Hayat et al., CVPR 2023)."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mink_openset.data.batch import Batch
from mink_openset.data.neighbours import k_nearest
from mink_openset.data.scene import IGNORED, UNKNOWN, Scene
from mink_openset.incremental.part import Network, Part, PartSettings, Teacher
from mink_openset.models.backbone import Output
from mink_openset.openset.background import Background
from mink_openset.openset.dropout import dropped
from mink_openset.openset.upe import centroids

DROPOUT = 0.3
FLAGGED = 0.05  # of known points pass for background, where the unknown score stands in for it


def bald(q: Tensor, weights: Tensor) -> Tensor:
    """U = H(Σ w q) - Σ w H(q) in nats, from (N, K, classes) probabilities and (N, K) weights."""
    entropy = torch.special.entr
    return entropy((weights[..., None] * q).sum(1)).sum(1) - (weights * entropy(q).sum(2)).sum(1)


def generate(q: Tensor, xyz: np.ndarray, background: Tensor, k: int, tau: float) -> Tensor:
    """The teacher's class if that is not background and U ≤ τ; else that of the nearest neighbour
    for which it is so; else IGNORED if the teacher is sure of background, and UNKNOWN if not."""
    rows = k_nearest(xyz, xyz, k)
    # The paper's weights are cosines between positions, which change with the origin.
    gaps = torch.from_numpy(np.linalg.norm(xyz[rows] - xyz[:, None], axis=2)).to(q)
    weights, near = (
        (-gaps / (gaps.amax(1, keepdim=True) + 1e-9)).softmax(1),
        torch.from_numpy(rows).to(q.device),
    )
    sure = bald(q[near], weights) <= tau
    passes = (sure & ~background)[near]
    donors = near.gather(1, passes.byte().argmax(1, keepdim=True))[:, 0]
    return torch.where(passes.any(1), q.argmax(1)[donors], torch.where(sure, IGNORED, UNKNOWN))


class Upg(Part):
    """One pass with dropout, in which a row's neighbours stand in for Monte Carlo samples."""

    labels_old = True

    def __init__(self, settings: PartSettings, teacher: Teacher, student: Network) -> None:
        super().__init__(settings, teacher, student)
        self.watches = student.backbone.intake.whole

    def losses(self, output: Output, taught: Output, batch: Batch) -> dict[str, Tensor]:
        """An object has no neighbours, so it gets K passes of its own. If U ≤ τ, the teacher's
        class is its pseudo-label among the old classes, and its true label stands among all."""
        if not self.watches:
            return {}
        teacher, k, features = (
            self.teacher.network,
            self.settings.neighbours,
            taught.decoder[-1].features,
        )
        passes = (teacher.method.classify(dropped(features.float(), n, DROPOUT)) for n in range(k))
        q = torch.stack(list(passes), 1)[..., : teacher.classes].detach().softmax(2)
        sure = bald(q, torch.full_like(q[..., 0], 1 / k)) <= self.settings.tau
        old = output.logits.features[:, : teacher.classes]
        return {"upg": (sure * F.cross_entropy(old, q.mean(1).argmax(1), reduction="none")).mean()}

    @torch.inference_mode()
    def pseudo_labels(self, scene: Scene) -> np.ndarray:
        network, scorer = self.teacher.network, self.teacher.scorer
        output, scores = network.look(scene, [scorer], features=True)
        level, features = output.logits, output.decoder[-1].features.float()
        logits = network.backbone.classify(dropped(features, len(scene), DROPOUT))
        if isinstance(network.method, Background):
            background = logits.argmax(1) == network.classes
        else:
            means = centroids(scores[scorer][:, None], level).features[:, 0]
            background = means > self.teacher.threshold(FLAGGED)
            logits = logits[:, : network.classes]
        xyz = centroids(torch.from_numpy(scene.xyz).to(logits.device), level).features.float()
        k, tau = self.settings.neighbours, self.settings.tau
        labels = generate(logits.softmax(1), xyz.numpy(force=True), background, k, tau)
        if not self.student.method.data.task.unknown:  # No more classes are to come.
            labels[labels == IGNORED] = UNKNOWN
        return level.to_points(labels).short().numpy(force=True)

"""Our own pseudo-labels: the teacher's, wherever its unknown score lets it vouch for them."""

import numpy as np
import torch

from mink_openset.data.scene import IGNORED, UNKNOWN, Scene
from mink_openset.incremental.part import Part, Teacher
from mink_openset.openset.calibration import threshold_at

DOUBTED = 0.02  # the share of its known validation points that the teacher would not vouch for


@torch.inference_mode()
def trusted(teacher: Teacher, scene: Scene, doubted: float, otherwise: int) -> np.ndarray:
    """The teacher's class for each point that it scores low enough."""
    output, scores = teacher.network.look(scene, [teacher.scorer])
    labels = output.logits.to_points(output.logits.features[:, : teacher.network.classes].argmax(1))
    doubt = scores[teacher.scorer] > threshold_at(teacher.thresholds, doubted)
    return labels.masked_fill(doubt, otherwise).short().numpy(force=True)


class Trust(Part):
    """The teacher sees each scene once, whole and unaltered, and takes no part in a step."""

    labels_old = True

    def pseudo_labels(self, scene: Scene) -> np.ndarray:
        return trusted(self.teacher, scene, DOUBTED, IGNORED if self.settings.complete else UNKNOWN)

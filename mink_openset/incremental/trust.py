"""Our own pseudo-labels: the teacher's, wherever its unknown score lets it vouch for them."""

from dataclasses import replace

import numpy as np
import torch

from mink_openset.data.scene import IGNORED, Scene
from mink_openset.incremental.part import Part, Teacher

DOUBTED = 0.02  # the share of its known validation points that the teacher would not vouch for
MIRROR = np.array([-1, 1, 1], np.float32)


@torch.inference_mode()
def trusted(teacher: Teacher, scene: Scene, doubted: float) -> np.ndarray:
    """The teacher's class for each point that it scores low enough.

    It also looks at the scene's mirror image, moved by half a voxel. The two err in different
    places, so together they teach better than the teacher predicts.
    """
    network, votes = teacher.network, []
    moved = replace(scene, xyz=scene.xyz * MIRROR + np.float32(teacher.data.voxel_size / 2))
    for view, scorers in (moved, []), (scene, [teacher.scorer]):
        output, scores = network.look(view, scorers)
        logits = output.logits
        votes.append(logits.to_points(logits.features[:, : network.classes].softmax(1)))
    doubt = scores[teacher.scorer] > teacher.threshold(doubted)
    return torch.add(*votes).argmax(1).masked_fill(doubt, IGNORED).short().numpy(force=True)


class Trust(Part):
    """The teacher labels each scene once, whole, and takes no part in a step. If it was trained
    with unknown points removed, it is not shown the new classes', which would mislead it."""

    labels_old = True

    def pseudo_labels(self, scene: Scene) -> np.ndarray:
        teacher, complete = self.teacher, self.settings.complete
        hidden = (scene.labels >= teacher.network.classes) & (
            complete and not teacher.data.keep_unknown
        )
        labels, rows = scene.labels.copy(), np.flatnonzero(~hidden)
        if len(rows):
            labels[rows] = trusted(teacher, scene.take(rows), DOUBTED)
        return labels

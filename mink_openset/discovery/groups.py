"""Objects that are alike."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster import hierarchy, vq

from mink_openset.discovery.objects import Found

MOST_GROUPS = 60
SAMPLE = 3000  # The tree's memory is the square of this.


def group_objects(objects: Sequence[Found]) -> np.ndarray:
    """Each one's group, from 1, the most convincing first."""
    if len(objects) < 2:
        return np.ones(len(objects), int)
    x = likeness(objects)
    some = x[:: len(x) // SAMPLE + 1]
    wanted = min(int(np.sqrt(len(x))) + 1, MOST_GROUPS)
    numbers = hierarchy.fcluster(hierarchy.ward(some), wanted, "maxclust")
    centres = np.array([some[numbers == number].mean(0) for number in np.unique(numbers)])
    groups = np.unique(vq.vq(x, centres)[0], return_inverse=True)[1]
    scores = np.array([found.score for found in objects])
    means = np.bincount(groups, scores) / np.bincount(groups)
    return (-means).argsort().argsort()[groups] + 1


def likeness(objects: Sequence[Found]) -> np.ndarray:
    features = np.array([found.features for found in objects])
    sizes = np.log([found.size + 0.1 * found.size.max() for found in objects])
    parts = [(x - x.mean(0)) / (np.sqrt(x.var(0).sum()) + 1e-9) for x in (features, sizes)]
    return np.hstack(parts)

"""A few of a batch's points, where all would cost too much."""

import numpy as np


def spread_sample(total: int, count: int) -> np.ndarray:
    """Up to `count` of `total` rows, by steps of the golden ratio: no scan pattern repeats so."""
    if total <= count:
        return np.arange(total)
    return np.sort((np.arange(count) * (5**0.5 - 1) / 2 % 1 * total).astype(np.int64))

"""Thresholds from the scores of known points alone."""

import numpy as np

from mink_openset.metrics.ranking import Ranking

# Stored models hold one threshold for each of these, so changing them changes the model format.
RATES = np.concatenate(
    [[0], np.geomspace(1e-6, 0.01, 200, endpoint=False), np.arange(10, 1001) / 1000]
)


def calibrate(known_scores: Ranking) -> np.ndarray:
    """For each of RATES, the score that this share of the known points lies above."""
    scores, _, counts = known_scores.table()
    places = np.searchsorted(counts.cumsum(), RATES * counts.sum(), side="right")
    return scores[places.clip(max=len(scores) - 1)].astype(np.float32)


def threshold_at(thresholds: np.ndarray, rate: float) -> float:
    return float(np.float32(np.interp(rate, RATES, thresholds)))

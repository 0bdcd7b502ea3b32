"""How a score, and a threshold on it, carry over from place to place."""

from collections import defaultdict
from functools import partial

import numpy as np

from mink_openset.metrics.ranking import Ranking


class Places:
    def __init__(self) -> None:
        # Coarse, because each of thousands of files may be a place.
        self._rankings = defaultdict[str, Ranking](partial(Ranking, 10_000, precision=3e-3))

    def add(self, place: str, scores: np.ndarray, is_unknown: np.ndarray) -> None:
        self._rankings[place].add(scores, is_unknown)

    def figures(self, rate: float) -> dict[str, dict[str, float | None]]:
        """For each place its `auroc`, and the share of its known points `flagged` by a threshold
        that flags that rate of the other places'."""
        scores, _, everywhere = sum(self._rankings.values(), Ranking()).table()
        figures = {}
        for place, ranking in self._rankings.items():
            own_scores, _, counts = ranking.table()
            here = np.bincount(np.searchsorted(-scores, -own_scores), counts, len(scores))
            others, flagged = (everywhere - here).cumsum(), None
            if here.any() and others[-1]:
                above = others.searchsorted(rate * others[-1], "right")
                flagged = float(100 * here[:above].sum() / here.sum())
            figures[place] = {"auroc": ranking.detection().auroc, "flagged": flagged}
        return figures

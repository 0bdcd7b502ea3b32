"""The ways to colour a predicted scan. A new one is a function and a line in `VIEWS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.ticker import MaxNLocator

from mink_openset.data.scene import IGNORED, UNKNOWN
from mink_openset.viz import palette
from mink_openset.viz.exhibit import Exhibit


@dataclass(frozen=True)
class Bar:
    """A colour scale. `values` lie at `shares` of its length, and the threshold may be marked."""

    stops: tuple[str, ...]
    values: Sequence[float]
    shares: Sequence[float] = (0, 1)
    mark: float | None = None

    def share(self, values: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(values, self.values, self.shares))

    def colors(self, values: np.ndarray) -> np.ndarray:
        return palette.ramp(self.stops).take((255 * self.share(values)).astype(np.uint8), 0)

    def ticks(self) -> dict[str, float]:
        """The share at each label: the threshold's first, then round values that have room."""
        low, high = self.values[0], self.values[-1]
        ticks = {} if self.mark is None else {f"{self.mark:.3g}, threshold": self.share(self.mark)}
        for value in (*MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high), low):
            apart = all(abs(self.share(value) - share) > 0.1 for share in ticks.values())
            if apart and low <= value <= high:
                ticks[f"{value:.3g}"] = self.share(value)
        return {text: float(share) for text, share in ticks.items()}


@dataclass(frozen=True)
class Painting:
    """`colors` is (N, 3) bytes. The rest explains them."""

    title: str
    colors: np.ndarray
    swatches: Sequence[tuple[str, str]] = ()
    bar: Bar | None = None
    note: str = ""


def categories(title: str, kinds: np.ndarray, swatches: Sequence[tuple[str, str]]) -> Painting:
    """`kinds` indexes `swatches`, and the legend lists those that occur."""
    kinds = kinds % len(swatches)
    present = [swatches[kind] for kind in np.flatnonzero(np.bincount(kinds)).tolist()]
    return Painting(title, palette.rgb([color for _, color in swatches]).take(kinds, 0), present)


def flagged(exhibit: Exhibit, threshold: float) -> str:
    count, total = np.count_nonzero(exhibit.all_scores > threshold), len(exhibit.all_scores)
    share = f"{count:,} of {total:,} points ({count / total:.1%})"
    if exhibit.legend.whole:
        verdict = f"so it is {'unknown' if count else 'known'} by the threshold, {threshold:.3g}"
        return f"This object scores {exhibit.scores[0]:.3g}, {verdict}."
    return f"The threshold, {threshold:.3g}, flags {share}."


def score_bar(exhibit: Exhibit, threshold: float) -> Bar:
    """Grey for half of the points, and the model's threshold a quarter of the way up."""
    some, own = exhibit.scores[:: len(exhibit.scores) // 50_000 + 1], exhibit.legend.threshold
    least, middle, most = np.quantile(some, [0.01, 0.5, 0.999]).tolist()
    room = abs(own - least) / 4 + 1e-9
    low, high = min(middle, own - room), max(most, own + room)
    return Bar(palette.SCORES, (low, own, high), (0, 0.25, 1), threshold)


def score(exhibit: Exhibit, threshold: float) -> Painting:
    bar, note = score_bar(exhibit, threshold), flagged(exhibit, threshold)
    return Painting("Unknown score", bar.colors(exhibit.scores), (), bar, note)


def predicted(exhibit: Exhibit, threshold: float) -> Painting:
    swatches = [*palette.of_classes(exhibit.legend.known).items(), ("no class", palette.PALE)]
    painting = categories("Predicted class", exhibit.predicted, swatches)
    return replace(painting, note=flagged(exhibit, threshold)) if exhibit.legend.whole else painting


def unknown(exhibit: Exhibit, threshold: float) -> Painting:
    swatches = ("known", palette.GREY), ("unknown", palette.UNKNOWN)
    painting = categories("Flagged as unknown", 1 * (exhibit.scores > threshold), swatches)
    return replace(painting, swatches=swatches, note=flagged(exhibit, threshold))


def scan(exhibit: Exhibit, _: float) -> Painting:
    scene = exhibit.scene
    if scene.color is not None:
        return Painting("The scan's colour", (255 * scene.color).round().astype(np.uint8))
    title, values = "Height, in metres", scene.xyz[:, 2] - np.quantile(scene.xyz[:, 2], 0.01)
    if scene.intensity is not None:
        title, values = "Intensity, in medians", scene.intensity
    bar = Bar(palette.SCALE, np.quantile(values, [0.01, 0.99]).tolist())
    return Painting(title, bar.colors(values), bar=bar)


def truth(exhibit: Exhibit, _: float) -> Painting:
    others = ("unknown", palette.UNKNOWN), ("ignored", palette.PALE)  # Their labels are -2 and -1.
    swatches = [*palette.of_classes(exhibit.legend.known).items(), *others]
    return categories("True class", exhibit.scene.labels.clip(min=UNKNOWN), swatches)


def errors(exhibit: Exhibit, threshold: float) -> Painting:
    labels, flags = exhibit.scene.labels, exhibit.scores > threshold
    # With no card, a class that is never predicted may be merged into another, or unknown.
    doubtful = (not exhibit.legend.scorer) & ~np.isin(labels, np.unique(exhibit.predicted))
    cases = {
        ("not judged", palette.PALE): (labels == IGNORED) | doubtful,
        ("unknown, found", palette.FOUND): (labels <= UNKNOWN) & flags,
        ("unknown, missed", palette.UNKNOWN): labels <= UNKNOWN,
        ("false alarm", palette.FALSE_ALARM): flags,
        ("wrong class", palette.WRONG): labels != exhibit.predicted,
    }
    kinds = np.select(list(cases.values()), range(len(cases)), len(cases))
    painting = categories("Errors", kinds, [*cases, ("right", palette.GREY)])
    return replace(painting, note=flagged(exhibit, threshold))


View = Callable[[Exhibit, float], Painting]
VIEWS: dict[str, View] = {
    "score": score,
    "class": predicted,
    "unknown": unknown,
    "scan": scan,
    "truth": truth,
    "errors": errors,
}


def available(exhibit: Exhibit) -> dict[str, View]:
    labelled = (exhibit.scene.labels != IGNORED).any()
    return {name: view for name, view in VIEWS.items() if labelled or view not in (truth, errors)}

"""One web page on a model: all that it needs is inside it."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from plotly.offline import get_plotlyjs

from mink_openset import __version__
from mink_openset.documents import flatten
from mink_openset.files import replacing
from mink_openset.inference.evaluation import Evaluation
from mink_openset.inference.model import Model
from mink_openset.viz.report import charts, scenes

CONFUSIONS = 3  # that the summary names
# These hold paths, and a split along a line holds a survey coordinate.
PRIVATE: Any = {
    "data": {"root": True, "splits": True, "card": {"splits"}},
    "model": {"weights"},
    "learn": {"base", "card", "root"},
}


def write_report(
    path: Path, model: Model, evaluation: Evaluation, curves: dict[str, list[tuple[int, float]]]
) -> None:
    metrics, config = evaluation.metrics(model.threshold), model.config
    names, counts = list(model.legend.known), evaluation.confusion.counts
    whole, by_class = config.data.card.whole, metrics[evaluation.task.by_class.key]
    page = _template().render(
        version=__version__,
        name=config.name,
        split=evaluation.split,
        metrics=metrics,
        whole=whole,
        task=evaluation.task,
        accuracy=evaluation.confusion.accuracy(),
        ranked=sorted((v, name) for name, v in by_class.items() if v is not None),
        confusions=_confusions(names, counts[:-1]),
        figures=charts.draw(model, evaluation, metrics, curves),
        scenes=[] if whole else scenes.extremes(model, evaluation),
        settings=flatten(config.model_dump(mode="json", exclude=PRIVATE)),
        plotly=get_plotlyjs(),
    )
    with replacing(path) as stream:
        stream.write(page.encode(errors="replace"))


def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("mink_openset.viz", "report")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.filters["figure"] = lambda value: "–" if value is None else f"{value:.1f}"
    pages.filters["count"] = "{:,}".format
    pages.policies["json.dumps_kwargs"] = {"sort_keys": False}
    return pages.get_template("page.html")


def _confusions(names: list[str], counts: np.ndarray) -> list[tuple[float, str, str]]:
    """The largest shares of one class's points that are given another."""
    shares = 100 * counts / counts.sum(1, keepdims=True).clip(min=1)
    pairs = [(shares[i, j], names[i], names[j]) for i, j in zip(*shares.nonzero(), strict=True)]
    return sorted((p for p in pairs if p[1] != p[2] and p[0] >= 1), reverse=True)[:CONFUSIONS]

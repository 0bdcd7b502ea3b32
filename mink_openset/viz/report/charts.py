"""The report's charts, as plotly.js takes them."""

import html
from collections.abc import Iterable, Mapping, Sequence, Sized
from itertools import pairwise
from typing import Any

import numpy as np

from mink_openset.inference.evaluation import Evaluation
from mink_openset.inference.model import Model
from mink_openset.metrics.ranking import Ranking
from mink_openset.viz import palette

Figure = dict[str, Any]

CURVE_POINTS, BINS = 400, 60
LONGEST = 24  # letters of a name on an axis
LINES = [palette.UNKNOWN, *(palette.CLASSES[i] for i in (6, 8, 5, 10, 7, 9, 11, 12, 13, 1, 14, 16))]


def draw(
    model: Model,
    evaluation: Evaluation,
    metrics: Mapping[str, Any],
    curves: Mapping[str, Sequence[tuple[int, float]]],
) -> dict[str, list[Figure]]:
    """Those that apply, by section."""
    colors, classes = palette.of_classes(model.legend.known), metrics["classes"]
    rankings = {model.scorer: evaluation.rankings[model.scorer]} | evaluation.rankings
    judged = metrics["auroc"] is not None
    alarms = {name: classes[name]["flagged"] for name in colors}
    found = {name: classes[name]["flagged"] for name in model.legend.unknown}
    title, key = evaluation.task.by_class
    return {
        "classes": [
            _bars(f"Each class's {title}, %", metrics[key], colors, 100),
            _confusion(list(colors), evaluation.confusion.counts),
        ],
        "curves": _curves(rankings, metrics) if judged else [],
        "histograms": [_histogram(n, r, model.thresholds[n]) for n, r in rankings.items()],
        "flagged": [
            *([_bars("Unknown classes: found, %", found, {}, 100)] if judged else []),
            _bars("Known classes: flagged by mistake, %", alarms, colors),
        ],
        "training": _training(curves),
    }


def _text(name: str) -> str:
    """Plotly reads tags and entities in its labels."""
    return html.escape(name, quote=False)


def _figure(title: str, data: list[Figure], x: Figure, y: Figure, **layout: Any) -> Figure:
    xaxis, yaxis = (
        {"automargin": True, "gridcolor": "#eee", "zeroline": False} | a for a in (x, y)
    )
    frame: Figure = {
        "title": {"text": title, "font": {"size": 15}, "x": 0},
        "xaxis": xaxis,
        "yaxis": yaxis,
    }
    frame |= {"height": 340, "margin": {"l": 50, "r": 15, "t": 45, "b": 45}}
    return {"data": data, "layout": frame | layout}


def _axis(title: str, **options: Any) -> Figure:
    return {"title": {"text": title}, **options}


def _names(names: Iterable[str], title: str = "") -> Figure:
    """A long one is cut short, or it would squeeze the chart."""
    ticks = {_text(n): _text(n if len(n) <= LONGEST else n[: LONGEST - 1] + "…") for n in names}
    labels = {"type": "category", "dtick": 1, "labelalias": ticks}
    return _axis(title, **labels, showgrid=False, ticklabelstandoff=4)


def _bars(
    title: str, values: Mapping[str, float | None], colors: Mapping[str, str], top: float = 0
) -> Figure:
    """A class with no figure is left out."""
    shown = {name: value for name, value in values.items() if value is not None}
    bars: Figure = {
        "type": "bar",
        "orientation": "h",
        "x": list(shown.values()),
        "hoverinfo": "skip",
    }
    bars |= {"y": list(map(_text, shown)), "texttemplate": "%{x:.1f}", "textposition": "outside"}
    bars |= {"marker": {"color": [colors.get(name, palette.UNKNOWN) for name in shown]}}
    x = {"range": [0, 1.1 * (top or max([*shown.values(), 1]))]}
    bars["cliponaxis"] = False
    return _figure(title, [bars], x, _names(shown) | {"autorange": "reversed"}, height=_tall(shown))


def _tall(rows: Sized) -> int:
    return 150 + 30 * max(len(rows), 5) if len(rows) < 30 else 150 + 18 * len(rows)


def _confusion(names: list[str], counts: np.ndarray) -> Figure:
    rows = counts if counts[-1].any() else counts[:-1]
    shares = 100 * rows / rows.sum(1, keepdims=True).clip(min=1)
    labels = [*map(_text, names), "<i>unknown</i>"]
    cells = {"type": "heatmap", "z": shares.round(2).tolist(), "customdata": rows.tolist()}
    cells |= {"x": labels[:-1], "y": labels[: len(rows)], "xgap": 1, "ygap": 1, "zmin": 0}
    cells |= {"colorscale": [[0, "#f7f9fc"], [0.2, "#a9c6f5"], [1, "#1c3f8f"]], "zmax": 100}
    cells |= {"text": [[f"{v:.0f}" * (v >= 0.5) for v in row] for row in shares.tolist()]}
    cells |= {"texttemplate": "%{text}", "textfont": {"size": 11}, "showscale": False}
    cells["hovertemplate"] = "%{y} as %{x}: %{customdata:,}, %{z}%<extra></extra>"
    x, y = _names(names, "predicted"), _names(names, "true") | {"autorange": "reversed"}
    return _figure("Confusion, % of each true class", [cells], x, y, height=_tall(names))


def _curves(rankings: Mapping[str, Ranking], metrics: Mapping[str, Any]) -> list[Figure]:
    roc, precision = [], []
    for i, (name, ranking) in enumerate(rankings.items()):
        figures, line = metrics["scorers"][name], {"color": LINES[i % len(LINES)], "width": 2}
        fpr, tpr, right = (100 * values for values in ranking.curve())
        way = fpr + tpr + np.abs(np.diff(right, prepend=right[0])).cumsum() / 4
        rows = np.unique(way.searchsorted(np.linspace(0, way[-1], CURVE_POINTS)))
        fpr, tpr, right = ([*values[rows].round(3).tolist()] for values in (fpr, tpr, right))
        roc.append(_line(f"{name}, {figures['auroc']:.1f}", [0, *fpr], [0, *tpr], line))
        steps = line | {"shape": "vh"}
        precision.append(
            _line(f"{name}, {figures['aupr']:.1f}", [0, *tpr], right[:1] + right, steps)
        )

    flagged, points = metrics["flagged"], metrics["points"]
    hits, alarms = (flagged[kind] * points[kind] for kind in ("unknown", "known"))
    chance = 100 * points["unknown"] / (points["unknown"] + points["known"])
    dashes = {"color": "#999", "width": 1, "dash": "dot"}
    dot = {"mode": "markers", "name": "threshold", "marker": {"color": "#222", "size": 9}}
    roc += [_line("chance", [0, 100], [0, 100], dashes)]
    roc += [dot | {"x": [flagged["known"]], "y": [flagged["unknown"]]}]
    precision += [_line("chance", [0, 100], [chance] * 2, dashes)]
    precision += [dot | {"x": [flagged["unknown"]], "y": [100 * hits / (hits + alarms or 1)]}]
    alarmed, found, right = (
        _axis(f"{title}, %", range=[-1, 101])
        for title in ("known ones flagged", "unknown ones found", "flagged that are unknown")
    )
    return [
        _figure("ROC, with each score's AUROC", roc, alarmed, found, height=400),
        _figure("Precision and recall, with AUPR", precision, found, right, height=400),
    ]


def _line(name: str, x: Sequence[float], y: Sequence[float], line: Figure) -> Figure:
    return {
        "mode": "lines" if len(x) > 1 else "markers",
        "name": name,
        "x": x,
        "y": y,
        "line": line,
    }


def _histogram(name: str, ranking: Ranking, threshold: float) -> Figure:
    bars = []
    for kind, (shares, edges) in ranking.histograms(BINS).items():
        x, y = [(a + b) / 2 for a, b in pairwise(edges)], [100 * share for share in shares]
        marker = {"color": palette.UNKNOWN if kind == "unknown" else palette.KNOWN, "opacity": 0.55}
        bars.append({"type": "bar", "name": kind, "x": x, "y": y, "marker": marker})
    mark = {"type": "line", "x0": threshold, "x1": threshold, "yref": "paper", "y0": 0, "y1": 1}
    mark |= {"line": {"dash": "dash", "width": 1.5}, "name": "threshold", "showlegend": True}
    y_axis = _axis("share of that kind, %", type="log", dtick=1, exponentformat="none")
    layout = {"barmode": "overlay", "bargap": 0, "shapes": [mark], "height": 280}
    return _figure(f"{name}, with its threshold of {threshold:.3g}", bars, {}, y_axis, **layout)


def _training(curves: Mapping[str, Sequence[tuple[int, float]]]) -> list[Figure]:
    groups = {
        "Losses": [tag for tag in curves if tag.startswith("loss/")],
        "On a sample of the validation scenes, %": [t for t in curves if t.startswith("sample/")],
        "Learning rate": [tag for tag in curves if tag == "train/learning_rate"],
        "Points per second": [tag for tag in curves if tag == "train/points_per_second"],
    }
    figures = []
    for title, tags in groups.items():
        lines = []
        for i, tag in enumerate(tags, 1):
            runs = np.array_split(np.array(curves[tag]), min(len(curves[tag]), CURVE_POINTS // 2))
            steps, values = np.array([run.mean(0) for run in runs]).T.tolist()
            line = {"color": LINES[i % len(LINES)], "width": 1.5}
            lines.append(_line(tag.partition("/")[2].replace("_", " "), steps, values, line))
        if lines:
            y = {"rangemode": "tozero"}
            figures.append(_figure(title, lines, _axis("step"), y, height=280))
    return figures

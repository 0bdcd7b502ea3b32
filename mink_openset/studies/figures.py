"""A variant's quality with each seed, from its runs' metrics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mink_openset.metrics.confusion import Confusion, mean
from mink_openset.metrics.tasks import CLASSIFICATION, DETECTION, TASKS
from mink_openset.studies.study import Variant
from mink_openset.studies.tables import Figures, Row

Metrics = dict[Path, dict[str, Any]]
Folds = Sequence[dict[str, Any]]


def variant_figures(variant: Variant, metrics: Metrics, score: str) -> Figures:
    seeds = [[metrics[run.path] for run in folds] for folds in variant.seeds]
    figures = _learning(seeds, variant.new) if variant.new else _quality(seeds)
    if variant.new and _classifies(seeds[0]):
        figures["drop in old"] = _drops(variant, metrics, figures["old"])
    for key, title in DETECTION.items():
        figures[title] = [mean(fold["scorers"][score][key] for fold in folds) for folds in seeds]
    return figures


def step_rows(variants: Sequence[Variant], metrics: Metrics) -> list[Row]:
    """Each class's figure after each step."""
    rows = []
    for variant in variants:
        title = TASKS[metrics[variant.seeds[0][0].path]["task"]].by_class.title
        chains = [[(*run.before, run) for run in folds] for folds in variant.seeds]
        for step in range(len(chains[0][0])):
            found = [_by_class([metrics[c[step].path] for c in folds], False) for folds in chains]
            for name in found[0]:
                names = variant.names | {"Step": str(step), "Class": name}
                rows.append(Row(names, {title: [f[name] for f in found]}))
    return rows


def _quality(seeds: Sequence[Folds]) -> Figures:
    means = [mean(_by_class(folds, strict=True).values()) for folds in seeds]
    if _classifies(seeds[0]):
        return {"accuracy": [_pooled(folds).accuracy() for folds in seeds], "by class": means}
    return {"mIoU": means}


def _learning(seeds: Sequence[Folds], new: Sequence[str]) -> Figures:
    """A base model is not blamed for the points of the classes that are still to learn."""
    found = [_by_class(folds, strict=False) for folds in seeds]
    return {
        "old": [mean(figures[name] for name in figures if name not in new) for figures in found],
        "new": [mean(map(figures.get, new)) for figures in found],
        "all": [mean(figures.values()) if new[0] in figures else None for figures in found],
    }


def _drops(variant: Variant, metrics: Metrics, olds: Sequence[float | None]) -> list[float | None]:
    """In percent of the base model's figure."""
    bases = (
        [metrics[run.before[0].path] for run in folds if run.before] for folds in variant.seeds
    )
    before = [mean(_by_class(folds, False).values()) if folds else None for folds in bases]
    return [100 * (1 - (b or 0) / a) if a else None for a, b in zip(before, olds, strict=True)]


def _by_class(folds: Folds, strict: bool) -> dict[str, float | None]:
    """IoU, or a classifier's accuracy. Unless `strict`, unknown points are left out."""
    pooled = _pooled(folds)
    pooled.counts[-1] *= strict
    figures = pooled.recall() if _classifies(folds) else pooled.iou()
    return dict(zip(folds[0]["iou"], figures, strict=True))


def _pooled(folds: Folds) -> Confusion:
    """Over the points of all the folds, as S3DIS's six-fold figure is."""
    pooled = Confusion(len(folds[0]["iou"]))
    for fold in folds:
        pooled.counts += fold["confusion"]
    return pooled


def _classifies(folds: Folds) -> bool:
    return folds[0]["task"] == CLASSIFICATION.name

"""Running a study, and writing what it found."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from mink_openset import ranks
from mink_openset.data.scene import Scene
from mink_openset.files import replacing
from mink_openset.inference.evaluation import Evaluation, evaluate_run
from mink_openset.inference.model import Model
from mink_openset.metrics.confusion import Confusion
from mink_openset.progress import say
from mink_openset.studies import tables
from mink_openset.studies.study import Variant
from mink_openset.training.curves import read_curves
from mink_openset.training.folder import RunFolder
from mink_openset.training.run import train
from mink_openset.viz import pictures, views
from mink_openset.viz.densities import densities
from mink_openset.viz.exhibit import Exhibit

FIGURES = {"aupr": "AUPR", "auroc": "AUROC", "fpr95": "FPR95"}
ROUNDS = 7  # of timing a prediction
WIDTH = 2400


def compare(variants: Sequence[Variant], out: Path) -> str:
    """Trains what is not finished, a seed at a time, and returns the table."""
    metrics: dict[Path, dict[str, Any]] = {}
    runs = [run for turn in zip(*(v.runs.items() for v in variants), strict=True) for run in turn]
    for path, config in runs:
        RunFolder(out / path).settle(
            config, resume=True
        )  # Refuses other settings, before any work.
    for number, (path, config) in enumerate(runs, 1):
        say(f"Run {number} of {len(runs)}: {path}")
        metrics[path] = train(config, RunFolder(out / path), resume=True)
    return _write(variants, metrics, out)


@ranks.once
def _write(variants: Sequence[Variant], metrics: dict[Path, dict[str, Any]], out: Path) -> str:
    rows, rankings, panels, jobs = [], {}, list[tuple[np.ndarray, views.Painting]](), []
    for variant in variants:
        (first, config), *_ = variant.runs.items()
        machine = {"data.root": config.data.root, "device": config.device, "engine": config.engine}
        model, evaluation = evaluate_run(out / first, "val", machine)
        scene, by_seed = (
            _telling_scene(evaluation),
            groupby(variant.runs.items(), lambda r: r[1].seed),
        )
        seeds = [[metrics[path] for path, _ in folds] for _, folds in by_seed]
        verdict = model.network.judge(scene, variant.scores)
        steps = [s for p in variant.runs for _, s in read_curves(out / p).get("train/seconds", [])]
        for score in variant.scores:
            title, threshold = f"{variant.name}: {score}", model.thresholds[score]
            figures = {"mIoU": list(map(_pooled_miou, seeds))}
            figures |= {
                t: [tables.mean(fold["scorers"][score][k] for fold in folds) for folds in seeds]
                for k, t in FIGURES.items()
            }
            figures["step, ms"] = [1000 * median(steps) if steps else None]
            figures["parameters, k"] = [sum(p.numel() for p in model.network.parameters()) / 1000]
            rows.append(tables.Row({"Variant": variant.name, "Score": score}, dict(figures)))
            jobs.append((model, scene, score))
            rankings[title] = evaluation.rankings[score], threshold

            legend, scores = (
                model.legend.model_copy(update={"threshold": threshold}),
                verdict.scores,
            )
            exhibit = Exhibit(scene, verdict.labels, scores[score], scores[score], legend)
            panels += [] if panels else [(scene.xyz, views.truth(exhibit, threshold))]
            panels.append((scene.xyz, replace(views.score(exhibit, threshold), title=title)))

    times = np.min([[_milliseconds(*job) for job in jobs] for _ in range(ROUNDS)], 0)
    for row, milliseconds in zip(rows, times.tolist(), strict=True):
        row.figures["prediction, ms"] = [milliseconds]
    files = {name: write(rows).encode() for name, write in tables.WRITERS.items()}
    files |= {"densities.png": densities(rankings), "scene.png": pictures.sheet(panels, WIDTH)}
    for name, contents in files.items():
        with replacing(out / name) as stream:
            stream.write(contents)
    return tables.markdown(rows)


def _pooled_miou(folds: Sequence[dict[str, Any]]) -> float | None:
    """Over the points of all the folds, as S3DIS's six-fold figure is."""
    pooled = Confusion(len(folds[0]["iou"]))
    for fold in folds:
        pooled.counts += fold["confusion"]
    return pooled.miou()


def _telling_scene(evaluation: Evaluation) -> Scene:
    chosen = max(evaluation.scenes, key=lambda scene: scene.unknown_points)
    return evaluation.split.tiles(chosen.scan)[chosen.tile]()


def _milliseconds(model: Model, scene: Scene, score: str) -> float:
    start = time.perf_counter()
    model.network.judge(scene, [score])
    return 1000 * (time.perf_counter() - start)

"""Running a study, and writing what it found."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from mink_openset import ranks
from mink_openset.data.scene import Scene
from mink_openset.files import replacing
from mink_openset.inference.evaluation import Evaluation, evaluate_run
from mink_openset.inference.model import Model
from mink_openset.progress import say
from mink_openset.studies import tables
from mink_openset.studies.figures import Metrics, step_rows, variant_figures
from mink_openset.studies.study import Variant
from mink_openset.training.curves import read_curves
from mink_openset.training.folder import RunFolder
from mink_openset.training.run import train
from mink_openset.viz import pictures, views
from mink_openset.viz.densities import densities
from mink_openset.viz.exhibit import Exhibit

ROUNDS = 7  # of timing a prediction
WIDTH = 2400

Job = tuple[Model, Scene, str]  # and a score


def compare(variants: Sequence[Variant], out: Path) -> str:
    """Trains what is not finished, a seed at a time, and returns the table."""
    turns = zip(*(variant.seeds for variant in variants), strict=True)
    lasts = (run for turn in turns for folds in turn for run in folds)
    runs = {run.path: run.config for last in lasts for run in (*last.before, last)}
    for path, config in runs.items():  # Other settings are refused before any work.
        RunFolder(path).settle(config, resume=True)
    metrics: Metrics = {}
    for number, (path, config) in enumerate(runs.items(), 1):
        say(f"Run {number} of {len(runs)}: {path.relative_to(out)}")
        metrics[path] = train(config, RunFolder(path), resume=True)
    return _write(variants, metrics, out)


@ranks.once
def _write(variants: Sequence[Variant], metrics: Metrics, out: Path) -> str:
    rows, rankings, shown, places = [], {}, dict[str, Job](), list[tuple[str, int]]()
    for variant in variants:
        config = (first := variant.seeds[0][0]).config
        machine = {"data.root": config.data.root, "device": config.device, "engine": config.engine}
        model, evaluation = evaluate_run(first.path, "val", machine)
        scene, costs = _telling_scene(evaluation, places), _costs(variant, model)
        for score in variant.scores:
            figures = variant_figures(variant, metrics, score) | costs
            rows.append(tables.Row(variant.names | {"Score": score}, figures))
            title = f"{', '.join(variant.names.values())}: {score}"
            rankings[title] = evaluation.rankings[score], model.thresholds[score]
            shown[title] = model, scene, score

    times = np.min([[_milliseconds(*job) for job in shown.values()] for _ in range(ROUNDS)], 0)
    for row, milliseconds in zip(rows, times.tolist(), strict=True):
        row.figures["prediction, ms"] = [milliseconds]
    files = {name: write(rows).encode() for name, write in tables.WRITERS.items()}
    if variants[0].protocol:
        files["steps.csv"] = tables.spreadsheet(step_rows(variants, metrics)).encode()
    files["densities.png"] = densities(rankings)
    if not config.data.card.whole:
        files["scene.png"] = _side_by_side(shown)
    for name, contents in files.items():
        with replacing(out / name) as stream:
            stream.write(contents)
    return tables.markdown(rows)


def _costs(variant: Variant, model: Model) -> tables.Figures:
    curves = (read_curves(run.path) for folds in variant.seeds for run in folds)
    steps = [seconds for curve in curves for _, seconds in curve.get("train/seconds", [])]
    return {
        "step, ms": [1000 * median(steps) if steps else None],
        "parameters, k": [sum(p.numel() for p in model.network.parameters()) / 1000],
    }


def _side_by_side(shown: Mapping[str, Job]) -> bytes:
    """The true classes, and then each score."""
    panels = list[tuple[np.ndarray, views.Painting]]()
    for title, (model, scene, score) in shown.items():
        verdict, threshold = model.network.judge(scene, [score]), model.thresholds[score]
        legend = model.legend.model_copy(update={"threshold": threshold})
        exhibit = Exhibit(scene, verdict.labels, scores := verdict.scores[score], scores, legend)
        panels += [] if panels else [(scene.xyz, views.truth(exhibit, threshold))]
        panels.append((scene.xyz, replace(views.score(exhibit, threshold), title=title)))
    return pictures.sheet(panels, WIDTH)


def _telling_scene(evaluation: Evaluation, places: list[tuple[str, int]]) -> Scene:
    """The tile that an earlier variant shows. If it has none of those `places`, the one with the
    most unknown points, which joins them."""
    names = evaluation.split.names
    chosen = max(
        evaluation.scenes,
        key=lambda scene: ((names[scene.scan], scene.tile) in places, scene.unknown_points),
    )
    places.append((names[chosen.scan], chosen.tile))
    return evaluation.split.tiles(chosen.scan)[chosen.tile]()


def _milliseconds(model: Model, scene: Scene, score: str) -> float:
    start = time.perf_counter()
    model.network.judge(scene, [score])
    return 1000 * (time.perf_counter() - start)

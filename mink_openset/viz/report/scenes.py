"""The best and the worst scene, for the report to show in 3D."""

from base64 import b64encode
from typing import Any

import numpy as np

from mink_openset.inference.evaluation import Evaluation, Judged
from mink_openset.inference.model import Model
from mink_openset.viz.exhibit import Exhibit
from mink_openset.viz.framing import Framing
from mink_openset.viz.rendering import daylight, spacing
from mink_openset.viz.views import Painting, available

MOST_POINTS = 120_000  # Each takes 40 bytes of the page.


def extremes(model: Model, evaluation: Evaluation) -> list[dict[str, Any]]:
    ranked = sorted(evaluation.scenes, key=lambda scene: scene.miou)
    chosen = {"The best scene": ranked[-1:], "The worst scene": ranked[:1]}
    chosen = chosen if len(ranked) > 1 else {"The scene": ranked}
    return [
        {"title": title, **_scene(model, evaluation, judged)}
        for title, scenes in chosen.items()
        for judged in scenes
    ]


def _scene(model: Model, evaluation: Evaluation, judged: Judged) -> dict[str, Any]:
    tiles = evaluation.split.tiles(judged.scan)
    verdict = model.network.judge(scene := tiles[judged.tile]())
    scores = verdict.scores[model.scorer]
    exhibit = Exhibit(scene, verdict.labels, scores, scores, model.legend)

    framing = Framing.of(scene.xyz)
    in_sight = (np.abs((scene.xyz - framing.centre) @ framing.axes.T) <= framing.size).all(1)
    exhibit = exhibit.take(np.flatnonzero(in_sight & ~framing.shell)).thinned(MOST_POINTS)
    xyz = exhibit.scene.xyz
    shown = Framing(framing.axes, framing.centre, framing.size, np.zeros(len(xyz), bool))
    light = daylight(xyz, shown)

    name = evaluation.split.source.title(evaluation.split.names[judged.scan])
    return {
        "name": name + f", tile {judged.tile + 1} of {len(tiles)}" * (len(tiles) > 1),
        "miou": judged.miou,
        "cut": bool(framing.shell.any()),
        "xyz": _packed(((xyz - framing.centre) / framing.size[:2].max()).T.astype("<f4")),
        "spacing": float(np.median(spacing(xyz, shown)) / framing.size[:2].max()),
        "size": (framing.size / framing.size[:2].max()).tolist(),
        "towards": framing.axes[2].tolist(),
        "views": {
            key: _view(view(exhibit, model.threshold), light)
            for key, view in available(exhibit).items()
        },
    }


def _view(painting: Painting, light: np.ndarray) -> dict[str, Any]:
    bar = painting.bar
    return {
        "title": painting.title,
        "note": painting.note,
        "colors": _packed((painting.colors * light).astype(np.uint8)),
        "swatches": painting.swatches,
        "bar": bar and {"stops": bar.stops, "ticks": list(bar.ticks().items())},
    }


def _packed(array: np.ndarray) -> str:
    return b64encode(array.tobytes()).decode()

"""A model's thresholds, set anew on scans of another site or sensor."""

from pathlib import Path

import numpy as np

from mink_openset import io
from mink_openset.data.folders import scans_in
from mink_openset.data.objects.proposal import by_class, readable
from mink_openset.data.objects.wholes import whole_scene
from mink_openset.data.scene import IGNORED
from mink_openset.data.sources import with_labels
from mink_openset.data.tiles import MARGIN, cut
from mink_openset.errors import InputError
from mink_openset.inference.model import Model
from mink_openset.io.cloud import PointCloud
from mink_openset.io.meshes import object_chunks
from mink_openset.io.shelf import Shelf
from mink_openset.metrics.ranking import Ranking
from mink_openset.progress import track

FEWEST_POINTS, FEWEST_OBJECTS = 1000, 20


def known_scores(model: Model, data: Path) -> tuple[dict[str, Ranking], int]:
    """Each score over the known points of the scans there, and how many scans had labels. In a scan
    with none, every point is taken to be known."""
    if model.config.data.card.whole:
        return _of_objects(model, data)
    paths = [data] if data.is_file() else scans_in(data)
    if not paths:
        raise InputError(f"{data}: holds no {', '.join(io.FORMATS)} file; check --data")
    config, scorers, labelled = model.config, model.network.method.scorers, 0
    rankings = {name: Ranking() for name in scorers}
    codes = [code for group in model.legend.known.values() for code in group]

    def label(cloud: PointCloud) -> np.ndarray:
        found = None if cloud.classified else cloud.find(config.data.card.label_field)
        known = np.isin(found, codes) if found is not None else np.zeros(len(cloud), bool)
        return np.where(known, 0, IGNORED).astype(np.int16)

    for path in track(paths, "scoring"):
        scan = Shelf(with_labels(path, config.data.card.label_field))
        has_labels = any((label(cloud) == 0).any() for cloud in scan)
        labelled += has_labels
        tiles = cut(scan, config.data.features, config.data.voxel_size, config.tiles, label=label)
        for scene, rows in tiles:
            counted = (rows != MARGIN) & ((scene.labels == 0) | (not has_labels))
            for name, scores in model.network.judge(scene, scorers).scores.items():
                rankings[name].add(scores[counted], np.zeros(counted.sum(), bool))
    if (points := rankings[model.scorer].table()[2].sum()) < FEWEST_POINTS:
        raise InputError(f"{data}: has {points} known points; a threshold needs {FEWEST_POINTS:,}")
    return rankings, labelled


def _of_objects(model: Model, folder: Path) -> tuple[dict[str, Ranking], int]:
    """Those in the folders of known classes, or if there are none of those, all."""
    data, classes = model.config.data, readable(folder, by_class(folder))
    files = {folder / file: name for name, own in classes.items() for file in own}
    known = [file for file, name in files.items() if data.task.class_of([name]) in data.task.known]
    if (count := len(known or files)) < FEWEST_OBJECTS:
        raise InputError(f"{folder}: has {count} known objects; a threshold needs {FEWEST_OBJECTS}")
    rankings = {name: Ranking() for name in model.network.method.scorers}
    for file in track(known or files, "scoring"):
        scene = whole_scene(Shelf(object_chunks(file)), data.features, data.cloud_points)
        for name, scores in model.network.judge(scene, list(rankings)).scores.items():
            rankings[name].add(scores[:1], np.zeros(1, bool))
    return rankings, len(known)

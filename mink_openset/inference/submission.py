"""A benchmark's split, labelled and packed for its test server."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from mink_openset.data.card import NOT_PREDICTED
from mink_openset.data.public import BENCHMARKS
from mink_openset.data.public.benchmark import Scan
from mink_openset.data.sources import Public
from mink_openset.errors import InputError
from mink_openset.files import replacing
from mink_openset.inference.evaluation import open_run
from mink_openset.inference.store import StoredModel
from mink_openset.progress import say, track


def write_submission(run: Path, name: str, changes: Mapping[str, Any], path: Path) -> int:
    """Returns the number of scans."""
    if path.exists() or path.suffix != ".zip":
        cause = "exists, and is never overwritten" if path.exists() else "a server takes a .zip"
        raise InputError(f"{path}: {cause}; choose another --out")
    layout = StoredModel.read(run).config.data.card.layout
    if layout not in BENCHMARKS or not BENCHMARKS[layout].hidden:
        raise InputError(
            f"{run}: its data, {layout}, has no test server; `evaluate` gives its figures"
        )
    model, split = open_run(run, name, changes)
    source = split.source
    assert isinstance(source, Public)
    scans = [source.scans[scan] for scan in split.names]

    def labels() -> Iterator[tuple[Scan, np.ndarray]]:
        for scan in track(scans, "predicting"):
            codes = model.predict(source.benchmark.read(source.root, scan)).labels
            yield scan, np.where(codes == NOT_PREDICTED, next(iter(model.classes)), codes)

    with replacing(path) as stream, ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        source.benchmark.submit(archive, labels(), pretrained=bool(model.config.model.weights))
    if held_out := ", ".join(split.card.unknown):
        say(f"note: the model never gives {held_out}; for all, train with --set 'data.unknown=[]'")
    official = source.benchmark.parts
    if (wanted := sum(official[part] for part in source.benchmark.hidden)) != len(scans):
        say(f"note: the server takes only all the {wanted:,} scenes of the test split")
    return len(scans)

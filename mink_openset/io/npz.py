"""NumPy archives. One array holds the points, or x, y and z have one each; any other that is as
long is a field. A prediction is the same archive with four more arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np

from mink_openset.errors import InputError
from mink_openset.io.cloud import RGB, XYZ, PointCloud
from mink_openset.io.npy import storable
from mink_openset.io.records import fields_of, gather, slices

POINTS = ("points", "xyz", "coord", "coords", "pos", "positions", "vertices", "arr_0")
COLORS = ("color", "colors", "rgb")


@dataclass(frozen=True)
class Archive:
    arrays: dict[str, np.ndarray]


def read(path: Path, size: int) -> Iterator[PointCloud]:
    with np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
    keys = {key.lower(): key for key in arrays}
    table = next((keys[name] for name in POINTS if name in keys), None)
    if table is None and not set(XYZ) <= set(keys):
        raise InputError(f"{path}: has only {', '.join(arrays)}; name its (N, 3) array 'points'")
    fields = fields_of(arrays[table], path) if table else {}
    count = len(arrays[table or keys["x"]])
    for key, values in arrays.items():
        if key.lower() in COLORS and values.shape == (count, 3):
            fields |= zip(RGB, values.T, strict=True)
        elif key != table and values.shape[:1] == (count,):
            fields[key] = values[:, 0] if values.shape[1:] == (1,) else values
    return slices(fields, size, path, Archive(arrays))


def write(clouds: Iterator[PointCloud], stream: BinaryIO, suffix: str) -> None:
    first, records = gather(clouds, storable)
    arrays = {name: records[name] for name in first.fields}
    if isinstance(first.extras, Archive):
        arrays = first.extras.arrays | {name: arrays[name] for name in first.changed}
    with ZipFile(stream, "w") as archive:  # np.savez would take a field named `file` for its own.
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)

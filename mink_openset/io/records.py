"""Between clouds and structured arrays, which several formats store."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from mink_openset.errors import InputError
from mink_openset.io.cloud import RGB, XYZ, PointCloud
from mink_openset.io.crs import Crs

# Other widths have rival conventions, so their further columns are kept but given no meaning.
COLUMNS = {4: (*XYZ, "intensity"), 6: (*XYZ, *RGB)}
MOST_COLUMNS = 256


def column_names(width: int) -> tuple[str, ...]:
    """For a table that names none."""
    return COLUMNS.get(width, (*XYZ, *(f"column_{i}" for i in range(3, width))))


def fields_of(array: np.ndarray, path: Path) -> dict[str, np.ndarray]:
    """Of a structured array, or of a plain one with a row per point."""
    if array.dtype.names and array.ndim == 1:
        return {name: array[name] for name in array.dtype.names}
    if array.ndim != 2 or not 3 <= array.shape[1] <= MOST_COLUMNS:
        raise InputError(f"{path}: its shape is {array.shape}; save one row per point, x y z first")
    return dict(zip(column_names(array.shape[1]), array.T, strict=True))


def slices(
    fields: Mapping[str, np.ndarray],
    size: int,
    path: Path,
    extras: object = None,
    crs: Crs | None = None,
    note: str | None = None,
) -> Iterator[PointCloud]:
    """Copies, so that a mapped file is read a part at a time and is not needed afterwards."""
    for start in range(0, max(len(next(iter(fields.values()))), 1), size):
        part = {name: np.array(values[start:][:size]) for name, values in fields.items()}
        yield PointCloud(part, str(path), extras, crs, note=note)


def gather(
    clouds: Iterator[PointCloud], storable: Callable[[PointCloud], Mapping[str, np.ndarray]]
) -> tuple[PointCloud, np.ndarray]:
    """The first cloud, and the `storable` fields of all as one array, for a library that writes a
    file in one go. If there are several, the array lies in a temporary file."""
    first = next(clouds)
    parts = (_records(storable(cloud)) for cloud in chain([first], clouds))
    records, second = next(parts), next(parts, None)
    if second is None:
        return first, records
    if records.dtype.hasobject:
        return first, np.concatenate([records, second, *parts])
    with TemporaryFile() as spool:
        for part in chain([records, second], parts):
            spool.write(part.astype(records.dtype, casting="safe", copy=False).data)
        spool.flush()
        return first, np.memmap(spool, records.dtype, "r")


def _records(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    kinds = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
    records = np.empty(len(next(iter(fields.values()))), kinds)
    for name, values in fields.items():
        records[name] = values
    return records


def columns(cloud: PointCloud) -> dict[str, np.ndarray]:
    """The fields, with one of several values a point as NAME_0, NAME_1 and so on."""
    flat = {}
    for name, values in cloud.fields.items():
        if values.ndim == 1:
            flat[name] = values
            continue
        for i, column in enumerate(values.reshape(len(values), np.prod(values.shape[1:])).T):
            if f"{name}_{i}" in cloud.fields:
                raise cannot_hold(cloud, name, "that format")
            flat[f"{name}_{i}"] = column
    return flat


def number_kind(values: np.ndarray) -> str | None:
    """Their type, such as `u2`, for a format with no booleans or half floats; None for words."""
    kind = values.dtype.str[1:]
    return {"b1": "u1", "f2": "f4"}.get(kind, kind) if kind[0] in "biuf" else None


def cannot_hold(cloud: PointCloud, name: str, format: str) -> InputError:
    return InputError(
        f"{cloud.source}: {format} cannot hold its field '{name}'; write it in its own format"
    )

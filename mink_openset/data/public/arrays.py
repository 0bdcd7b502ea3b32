"""A scene as a folder of plain arrays, under the names that Pointcept gives them."""

from pathlib import Path

import numpy as np

from mink_openset.errors import InputError
from mink_openset.files import PARTIAL, replacing
from mink_openset.io.cloud import RGB, XYZ, PointCloud

FIRST = "coord.npy"
ARRAYS = {FIRST: XYZ, "color.npy": RGB, "segment.npy": ("label",), "instance.npy": ("instance",)}
# Pointcept's ScanNet, whose labels count the 20 classes from 0
POSITIONS = {"segment20.npy": ("position",)}


def files_in(root: Path, folder: str) -> list[str]:
    names = (f"{folder}/{name}" for name in ARRAYS | POSITIONS)
    return [name for name in names if (root / name).is_file()]


def read(paths: list[Path]) -> PointCloud:
    """The fields are mapped into memory."""
    fields: dict[str, np.ndarray] = {}
    for path in paths:
        names = (ARRAYS | POSITIONS)[path.name]
        try:
            array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
            fields |= zip(names, array.reshape(len(fields.get("x", array)), -1).T, strict=True)
        except ValueError as error:
            raise InputError(f"{path}: is damaged ({error}); prepare the scene again") from error
    return PointCloud(fields, str(paths[0].parent))


def write(cloud: PointCloud, root: Path, folder: str) -> list[str]:
    """Returns the files."""
    for leftover in (root / folder).glob(PARTIAL):
        leftover.unlink()
    held = {name: fields for name, fields in ARRAYS.items() if fields[0] in cloud.fields}
    for name, fields in held.items():
        columns = [cloud.fields[field] for field in fields]
        with replacing(root / folder / name) as stream:
            np.save(stream, np.stack(columns, 1) if len(columns) > 1 else columns[0])
    return [f"{folder}/{name}" for name in held]

"""PLY. Faces, comments and the choice of text or binary pass through from reader to writer."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement, PlyListProperty

from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud

TYPES = {"i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"}


def read(path: Path) -> PointCloud:
    ply = PlyData.read(path)
    if "vertex" not in ply:
        raise ValueError("it has no vertex element")
    points = np.array(ply["vertex"].data)
    return PointCloud({name: points[name] for name in points.dtype.names or ()}, str(path), ply)


def write(cloud: PointCloud, stream: BinaryIO) -> None:
    fields = {name: _storable(cloud, name) for name in cloud.fields}
    records = replace(cloud, fields=fields).records()
    if not isinstance(original := cloud.extras, PlyData):
        PlyData([PlyElement.describe(records, "vertex")]).write(stream)
        return
    lists = [p for p in original["vertex"].properties if isinstance(p, PlyListProperty)]
    vertex = PlyElement.describe(
        records,
        "vertex",
        len_types={p.name: p.len_dtype for p in lists},
        val_types={p.name: p.val_dtype for p in lists},
        comments=original["vertex"].comments,
    )
    elements = [vertex if element.name == "vertex" else element for element in original]
    PlyData(
        elements, original.text, original.byte_order, original.comments, original.obj_info
    ).write(stream)


def _storable(cloud: PointCloud, name: str) -> np.ndarray:
    """The field in one of PLY's types, with the same values."""
    values = cloud.fields[name]
    if values.ndim == 1 and name.isascii() and name.split() == [name]:
        if values.dtype.str[1:] in TYPES or values.dtype.hasobject:
            return values
        if kind := {"b": np.uint8, "i": np.int32, "u": np.uint32, "f": np.float32}.get(
            values.dtype.kind
        ):
            for narrowed in (values.astype(kind), values.astype(np.float64)):
                if np.array_equal(narrowed.astype(values.dtype), values, equal_nan=True):
                    return narrowed
    raise InputError(f"{cloud.source}: PLY cannot hold its field '{name}'; write .npy")

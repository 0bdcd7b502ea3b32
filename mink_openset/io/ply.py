"""PLY. Faces, comments and the choice of text or binary pass through from reader to writer."""

import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement, PlyElementParseError, PlyListProperty

from mink_openset.errors import InputError
from mink_openset.io.cloud import NOTE, PointCloud
from mink_openset.io.comments import folded, unfolded
from mink_openset.io.crs import Crs
from mink_openset.io.records import cannot_hold, columns, fields_of, gather, slices

TYPES = {"i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"}
WIDER = {"b1": np.uint8, "f2": np.float32, "i8": np.float64, "u8": np.float64}
LONGEST_HEADER = 1 << 20
CRS = "crs"  # begins the comments that hold it


def read(path: Path, size: int) -> Iterator[PointCloud]:
    ply = _parsed(path)
    if "vertex" not in ply:
        raise ValueError("it has no vertex element")
    wkt, note = unfolded(CRS, ply.comments), unfolded(NOTE, ply.comments)
    crs = Crs.parse(wkt) if wkt else None
    return slices(fields_of(ply["vertex"].data, path), size, path, ply, crs, note)


def _parsed(path: Path) -> PlyData:
    """Triangles are mapped into memory. Any other faces are read one by one, far more slowly."""
    try:
        return PlyData.read(_mended(path), known_list_len={"face": {"vertex_indices": 3}})
    except PlyElementParseError:
        return PlyData.read(_mended(path))


def _mended(path: Path) -> Path | BytesIO:
    """plyfile refuses three things that others write in a header: CRLF, `bool`, and accents."""
    with path.open("rb") as stream:
        found = re.match(rb"(?s)ply(\r?\n|\r).*?end_header\1", stream.read(LONGEST_HEADER))
        if not found:
            raise ValueError("its header has no end")
        header = (
            found[0].replace(found[1], b"\n").replace(b"\nproperty bool ", b"\nproperty uchar ")
        )
        header = header.decode("utf-8", "backslashreplace").encode("ascii", "backslashreplace")
        counts = map(int, re.findall(rb"\nelement\s+\S+\s+(\d+)", header))
        if (promised := sum(counts)) > path.stat().st_size:
            raise ValueError(f"its header promises {promised:,} rows")
        stream.seek(found.end())
        # plyfile would stop at the header's count, and drop the points after it.
        if b"\nformat ascii" in header and (rows := sum(map(_is_row, stream))) > promised:
            raise InputError(
                f"{path}: its header promises {promised:,} rows, and it has {rows:,}; correct it"
            )
        stream.seek(found.end())
        return path if header == found[0] else BytesIO(header + stream.read())


def _is_row(line: bytes) -> bool:
    return bool(line.strip(b" \t\r\n\0\x1a"))


def write(clouds: Iterator[PointCloud], stream: BinaryIO, suffix: str) -> None:
    first, records = gather(clouds, _storable)
    note = folded(NOTE, first.note)
    if not isinstance(original := first.extras, PlyData):
        comments = folded(CRS, first.crs.wkt if first.crs else None) + note
        PlyData([PlyElement.describe(records, "vertex")], comments=comments).write(stream)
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
    comments = [line for line in original.comments if not line.startswith(f"{NOTE} ")] + note
    PlyData(elements, original.text, original.byte_order, comments, original.obj_info).write(stream)


def _storable(cloud: PointCloud) -> dict[str, np.ndarray]:
    """The fields in PLY's types, with the same values."""
    fields = {}
    for name, values in columns(cloud).items():
        kind, word = values.dtype.str[1:], "_".join(name.split())
        stored = values.astype(WIDER[kind]) if kind in WIDER else values
        fits = kind in TYPES or (values.dtype.hasobject and isinstance(cloud.extras, PlyData))
        if kind in WIDER:
            fits = np.array_equal(stored.astype(values.dtype), values, equal_nan=True)
        if not (fits and word.isascii()) or word in fields:
            raise cannot_hold(cloud, name, "PLY")
        fields[word] = stored
    return fields

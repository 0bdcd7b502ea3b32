"""PCL's PCD. It is written as binary, with the width, height and viewpoint that it came with."""

import re
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import lzf
import numpy as np
from pypcd4 import Encoding, MetaData

from mink_openset.io.cloud import NOTE, PointCloud
from mink_openset.io.comments import folded, unfolded
from mink_openset.io.records import cannot_hold, gather, number_kind, slices

LONGEST_LINE, MOST_LINES = 1 << 16, 500
LZF_RATIO = 90  # More than it can compress anything.
PADDING = "#"  # begins pypcd4's name for it


def read(path: Path, size: int) -> Iterator[PointCloud]:
    with path.open("rb") as stream:
        header, note = _header(stream)
        fields = _body(stream, header, path.stat().st_size - stream.tell())
    fields = {name: values for name, values in fields.items() if not name.startswith(PADDING)}
    return slices(fields, size, path, header, note=note)


def _header(stream: BinaryIO) -> tuple[MetaData, str | None]:
    lines, typed = {}, []
    for line in islice(iter(lambda: stream.readline(LONGEST_LINE), b""), MOST_LINES):
        typed.append(line.decode(errors="replace").rstrip("\r\n"))
        key, *values = typed[-1].split() or [""]
        lines[key] = values
        if key == "DATA":
            break
    else:
        raise ValueError("its header has no DATA line")
    # Versions before 0.7 leave some lines out, and are otherwise the same.
    fields = lines.get("FIELDS", [])
    lines = {"COUNT": ["1"] * len(fields), "WIDTH": lines.get("POINTS", [])} | lines
    lines["VERSION"] = ["0.7"]
    header = MetaData.parse_header([" ".join([key, *values]) for key, values in lines.items()])
    return header, unfolded(f"# {NOTE}", typed)


def _body(stream: BinaryIO, header: MetaData, length: int) -> dict[str, np.ndarray]:
    """pypcd4's own trusts the count, needs single spaces, and mixes up a compressed array field."""
    layout = zip(header.fields, header.type, header.size, header.count, strict=True)
    kinds = [(name, f"<{t.lower()}{size}", (n,) * (n > 1)) for name, t, size, n in layout]
    dtype, count = np.dtype(kinds), header.points
    if count and header.data not in (Encoding.ASCII, Encoding.BINARY):
        packed, whole = struct.unpack("<II", stream.read(8))
        if whole != count * dtype.itemsize or whole > LZF_RATIO * packed or packed > length:
            raise ValueError(f"its header promises {count:,} points")
        by_field = [(name, kind, (count, *shape)) for name, kind, shape in kinds]
        (points,) = np.frombuffer(lzf.decompress(stream.read(packed), whole), by_field)
    elif count and header.data == Encoding.BINARY:
        points = np.memmap(stream, dtype, "r", stream.tell(), count)
    else:
        points = np.loadtxt(stream, dtype, ndmin=1) if count else np.empty(0, dtype)
        if len(points) != count:
            raise ValueError(f"its header promises {count:,} points, and it has {len(points):,}")
    return {name: points[name] for name in header.fields}


def write(clouds: Iterator[PointCloud], stream: BinaryIO, suffix: str) -> None:
    first, records = gather(clouds, _storable)
    kinds = [records.dtype[name] for name in records.dtype.names or ()]
    layout = {
        "fields": records.dtype.names,
        "size": tuple(kind.base.itemsize for kind in kinds),
        "type": tuple(kind.base.kind.upper() for kind in kinds),
        "count": tuple(kind.itemsize // kind.base.itemsize for kind in kinds),
    }
    if isinstance(first.extras, MetaData):
        header = first.extras.model_copy(update=layout)
    else:
        header = MetaData(**layout, points=len(records), width=len(records))
    comments = ["# .PCD v0.7", *folded(f"# {NOTE}", first.note)]
    stream.write("\n".join([*comments, header.compose_header(Encoding.BINARY)]).encode())
    stream.write(records.data)


def _storable(cloud: PointCloud) -> dict[str, np.ndarray]:
    fields = {}
    for name, values in cloud.fields.items():
        kind, word = number_kind(values), "_".join(name.split())
        if not kind or not re.fullmatch(r"[\w.-]+", word) or word in fields:
            raise cannot_hold(cloud, name, "PCD")
        fields[word] = values.astype(f"<{kind}", copy=False)
    return fields

"""A text scan gets its own lines back, with more cells. It always gets a header."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mink_openset.io.cloud import PointCloud
from mink_openset.io.records import cannot_hold, columns
from mink_openset.io.text.layout import Dialect
from mink_openset.io.text.reading import Lines

FORMULA = ("=", "+", "-", "@", "\t", "\r")  # A spreadsheet would run a cell that begins so.


def write(clouds: Iterator[PointCloud], stream: BinaryIO, suffix: str) -> None:
    for i, cloud in enumerate(clouds):
        top, rows = _extended(cloud, suffix) or _fresh(cloud, suffix)
        text = "".join(f"{line}\n" for line in (rows if i else top + rows))
        stream.write(text.encode("utf-8", "surrogateescape"))


def _extended(cloud: PointCloud, suffix: str) -> tuple[list[str], list[str]] | None:
    """The lines above the points, and the points' own; None unless the cloud came as such text."""
    if not isinstance(cloud.extras, Lines):
        return None
    layout, rows = cloud.extras.header, cloud.extras.rows
    dialect, join = layout.dialect, layout.dialect.separator.join
    if suffix == ".csv" != Path(cloud.source).suffix.lower() and dialect.separator in " \t":
        return None
    kept = [i for i, name in enumerate(layout.names) if name not in cloud.changed]
    if len(kept) < len(layout.names):
        rows = [join(cells[i] for i in kept) for cells in map(dialect.split, rows)]
    added = [_cells(cloud.fields[name], dialect) for name in cloud.changed]
    header = join([*(layout.header[i] for i in kept), *cloud.changed])
    return [*layout.titles, header], list(map(join, zip(rows, *added, strict=True)))


def _fresh(cloud: PointCloud, suffix: str) -> tuple[list[str], list[str]]:
    dialect, fields = Dialect("," if suffix == ".csv" else " ", "."), columns(cloud)
    for name, values in fields.items():
        words = [name, *(values.tolist() if values.dtype.kind == "U" else [])]
        unsafe = any(word.startswith(FORMULA) or "\n" in word for word in words)
        if unsafe or values.dtype.kind not in "biufU":
            raise cannot_hold(cloud, name, "a table of text")
    join, cells = dialect.separator.join, (_cells(values, dialect) for values in fields.values())
    header = join(name if name.isidentifier() else _quoted(name) for name in fields)
    return [header], list(map(join, zip(*cells, strict=True)))


def _cells(values: np.ndarray, dialect: Dialect) -> list[str]:
    """A float gets the fewest digits that give it back."""
    if values.dtype.kind == "U":
        return list(map(_quoted, values.tolist()))
    cells = (values.view(np.uint8) if values.dtype == bool else values).astype(str).tolist()
    if dialect.decimal == ".":
        return cells
    form = '"{}"' if dialect.separator == "," else "{}"
    return [form.format(cell.replace(".", ",")) for cell in cells]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'

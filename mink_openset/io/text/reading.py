"""The lines are kept beside their values, so that the writer can hand them back as typed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud, axis_named
from mink_openset.io.text.layout import Layout, bare, find_layout, is_count, is_filler

FIRST_LINES = 200
LONGEST_LINE = 1 << 16


@dataclass(frozen=True)
class Lines:
    header: Layout
    text: str

    @property
    def rows(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n") if self.text else []


def read(path: Path, size: int) -> Iterator[PointCloud]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
        start = list(islice(iter(lambda: stream.readline(LONGEST_LINE), ""), FIRST_LINES))
        layout = find_layout([line.rstrip("\n") for line in start], path)
        counts = [line for line in start[: layout.top] if is_count(line.rstrip())][-1:]
        lines, found = chain(start[layout.top :], stream), 0

        def is_point(line: str) -> bool:
            if counts and is_count(line):  # A .pts file has one before each scan.
                counts.append(line)
                return False
            return not is_filler(line)

        def part(text: str) -> PointCloud:
            """Most blocks hold points alone, which spares them a look at each line."""
            block = Lines(layout, text)
            fields = None if "#" in text or "/" in text else _plain(block)
            if fields is None:
                block = Lines(layout, "\n".join(filter(is_point, block.rows)))
                fields = _careful(block, path)
            return PointCloud(fields, str(path), block)

        for cloud in filter(len, map(part, iter(lambda: "".join(islice(lines, size)), ""))):
            yield cloud
            found += len(cloud)
        if not found:
            yield part("")
    if counts and (promised := sum(int(count.strip(" \t\n,;|")) for count in counts)) != found:
        raise InputError(
            f"{path}: its count line promises {promised:,} points, and it has {found:,}; "
            "copy it again, or remove that line"
        )


def _plain(block: Lines) -> dict[str, np.ndarray] | None:
    with suppress(ValueError):
        table = _table(block)
        if not any(table[i].hasnans for i in table):
            return _fields(table, block.header)
    return None


def _careful(block: Lines, path: Path) -> dict[str, np.ndarray]:
    rows, layout = block.rows, block.header
    try:
        table = _table(block)
        # pandas fills a short row with blanks.
        if _fault([rows[i] for i in np.flatnonzero(table.iloc[:, -1].isna())], layout):
            raise ValueError("its rows differ in length")
    except ValueError as error:
        if fault := _fault(rows, layout):
            raise InputError(
                f"{path}: {fault}; correct that line, or copy the file again"
            ) from error
        raise
    return _fields(table, layout)


def _table(block: Lines) -> pd.DataFrame:
    text, dialect, kinds = block.text, block.header.dialect, _kinds(block.header)
    table = pd.read_csv(
        BytesIO(text.encode("utf-8", "replace")),
        sep=r"\s+" if dialect.separator == " " else dialect.separator,
        decimal=dialect.decimal,
        header=None,
        names=None if text else list(range(len(kinds))),
        dtype=dict(enumerate(kinds)),
        skipinitialspace=True,
    )
    if table.shape != (text.count("\n") + (text[-1:] not in "\n"), len(kinds)):
        raise ValueError("its rows differ in length")
    return table


def _fields(table: pd.DataFrame, layout: Layout) -> dict[str, np.ndarray]:
    return {
        name: table[i].fillna("").to_numpy(str) if kind is str else table[i].to_numpy()
        for i, (name, kind) in enumerate(zip(layout.names, _kinds(layout), strict=True))
    }


def _kinds(layout: Layout) -> list[type]:
    """float64, but for words, and for whole numbers that it would round, such as nanoseconds."""
    kinds: list[type] = []
    for name, cell in zip(layout.names, map(bare, layout.example), strict=True):
        if cell.isdecimal() and 15 < len(cell) < 20 and not axis_named(name):
            kinds.append(np.uint64)
        else:
            kinds.append(np.float64 if layout.dialect.is_number(cell) or axis_named(name) else str)
    return kinds


def _fault(rows: list[str], layout: Layout) -> str | None:
    """What is wrong with the first bad row."""
    kinds = _kinds(layout)
    for row in rows:
        cells = layout.dialect.split(row)
        if len(cells) != len(kinds):
            return f"the line '{row[:80]}' has {len(cells)} values, and not {len(kinds)}"
        for cell, kind in zip(cells, kinds, strict=True):
            if kind is not str and bare(cell) and not layout.dialect.is_number(cell):
                return f"'{bare(cell)[:40]}' in the line '{row[:80]}' is no number"
    return None

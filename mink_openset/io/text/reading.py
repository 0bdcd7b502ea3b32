"""The lines are kept beside their values, so that the writer can hand them back as typed."""

from collections.abc import Iterator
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
    rows: list[str]


def read(path: Path, size: int) -> Iterator[PointCloud]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
        start = list(islice(iter(lambda: stream.readline(LONGEST_LINE), ""), FIRST_LINES))
        layout = find_layout([line.rstrip("\n") for line in start], path)
        counts = [line for line in start[: layout.top] if is_count(line.rstrip())][-1:]
        lines, found = chain(start[layout.top :], stream), 0

        def points(block: list[str]) -> list[str]:
            # Most lines are long and begin as numbers do, which spares them the closer look.
            return [
                line
                for line in "".join(block).split("\n")
                if ("-" <= line[:1] <= "9" and line[0] != "/" and len(line) > 14) or is_point(line)
            ]

        def is_point(line: str) -> bool:
            if counts and is_count(line):  # A .pts file has one before each scan.
                counts.append(line)
                return False
            return not is_filler(line)

        blocks = iter(lambda: list(islice(lines, size)), [])
        for rows in filter(None, map(points, blocks)):
            yield PointCloud(_parse(rows, layout, path), str(path), Lines(layout, rows))
            found += len(rows)
        if not found:
            yield PointCloud(_parse([], layout, path), str(path), Lines(layout, []))
    if counts and (promised := sum(int(count.strip(" \t\n,;|")) for count in counts)) != found:
        raise InputError(
            f"{path}: its count line promises {promised:,} points, and it has {found:,}; "
            "copy it again, or remove that line"
        )


def _parse(rows: list[str], layout: Layout, path: Path) -> dict[str, np.ndarray]:
    dialect, kinds = layout.dialect, dict(zip(layout.names, _kinds(layout), strict=True))
    try:
        table = pd.read_csv(
            BytesIO("\n".join(rows).encode("utf-8", "replace")),
            sep=r"\s+" if dialect.separator == " " else dialect.separator,
            decimal=dialect.decimal,
            header=None,
            names=None if rows else list(range(len(kinds))),
            dtype=dict(enumerate(kinds.values())),
            skipinitialspace=True,
        )
        # pandas fills a short row with blanks.
        doubtful = [rows[i] for i in np.flatnonzero(table.iloc[:, -1].isna())]
        if table.shape != (len(rows), len(kinds)) or _fault(doubtful, layout):
            raise ValueError("its rows differ in length")
    except ValueError as error:
        if fault := _fault(rows, layout):
            raise InputError(
                f"{path}: {fault}; correct that line, or copy the file again"
            ) from error
        raise
    return {
        name: table[i].fillna("").to_numpy(str) if kind is str else table[i].to_numpy()
        for i, (name, kind) in enumerate(kinds.items())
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

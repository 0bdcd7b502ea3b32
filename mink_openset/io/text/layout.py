"""How a text scan is laid out, told from its first lines."""

import re
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest
from pathlib import Path

from mink_openset.errors import InputError
from mink_openset.io.cloud import RGB, XYZ, axis_named
from mink_openset.io.records import column_names

PTS_COLUMNS = (*XYZ, "intensity", *RGB)


@dataclass(frozen=True)
class Dialect:
    """A separator of " " stands for any run of spaces and tabs."""

    separator: str
    decimal: str

    def split(self, line: str) -> list[str]:
        """The cells as they are typed, quotes and all."""
        if self.separator == " ":
            return re.findall(r'(?:"[^"]*"|\S)+', line)
        if '"' not in line:
            return line.split(self.separator)
        return re.split(rf'{re.escape(self.separator)}(?=(?:[^"]*"[^"]*")*[^"]*$)', line)

    def is_number(self, cell: str) -> bool:
        point = re.escape(self.decimal)
        ending = r"\d*" if self.decimal == "." else r"\d+"
        number = rf"[-+]?((\d+({point}{ending})?|{point}\d+)(e[-+]?\d+)?|nan|inf(inity)?)"
        return bool(re.fullmatch(number, bare(cell), re.IGNORECASE))

    def numbers(self, line: str) -> int:
        return sum(map(self.is_number, self.split(line)))


DIALECTS = [Dialect(s, decimal) for decimal in ".," for s in (";", "\t", ",", "|", " ")]


@dataclass(frozen=True)
class Layout:
    """Attributes:
    top: how many lines come before the first point.
    titles: those of them that are neither the header nor a count.
    header: the header's cells as they are typed, or else `names`.
    example: the first cell of each column that is not blank.
    """

    dialect: Dialect
    top: int
    titles: list[str]
    header: list[str]
    names: list[str]
    example: list[str]


def bare(cell: str) -> str:
    return cell.strip().strip('"').strip()


def is_filler(line: str) -> bool:
    """A blank row or a comment, which a spreadsheet's #N/A or #VALUE! is not."""
    start = line.lstrip(' \t,;|"')
    return not start or bool(re.match(r"//|#(?!N/A|[A-Z/0]+[!?])", start))


def is_count(line: str) -> bool:
    return line.strip(" \t,;|").isdecimal()


def find_layout(lines: list[str], path: Path) -> Layout:
    if any("\0" in line for line in lines):
        raise InputError(f"{path}: is binary or UTF-16, not plain text; save it as UTF-8")
    rows = [line for line in lines if not (is_filler(line) or is_count(line))]
    dialect = max(DIALECTS, key=lambda dialect: sum(map(dialect.numbers, rows[-20:])))
    points = [row for row in rows if dialect.numbers(row) >= 3]
    if not points:
        return _without_points(lines, rows, path)

    last = dialect.split(points[-1])
    first = next(row for row in rows if _is_point(dialect.split(row), last, dialect))
    top, below = lines.index(first), [dialect.split(row) for row in rows[rows.index(first) :]]
    columns = islice(zip_longest(*below, fillvalue=""), len(below[0]))
    example = [next(filter(bare, column), "") for column in columns]
    above = [line for line in lines[:top] if line.strip(" \t,;|") and not is_count(line)]

    for i, line in reversed(list(enumerate(above))):
        if header := _header(line, dialect):
            header += [""] * (len(example) == len(header) + 1 and not bare(example[-1]))
            if len(header) != len(example):
                raise InputError(
                    f"{path}: its header names {len(header)} columns, and line {top + 1} has "
                    f"{len(example)}; if the decimal mark is a comma, separate with semicolons"
                )
            return Layout(dialect, top, above[:i] + above[i + 1 :], header, _names(header), example)

    if len(example) < 3:
        raise InputError(
            f"{path}: line {top + 1} has only {len(example)} values; correct or remove it"
        )
    if above and dialect.separator != " " and len(dialect.split(above[-1])) == len(example):
        raise InputError(f"{path}: its header, {above[-1]}, lacks x, y or z; name those columns")
    _refuse_point_numbers(below, path)
    width = max(len(example) - (not bare(example[-1])), 3)
    pts = path.suffix.lower() == ".pts" and width == len(PTS_COLUMNS)
    names = _names([*(PTS_COLUMNS if pts else column_names(width)), *example[width:]])
    return Layout(dialect, top, above, names, names, example)


def _is_point(cells: list[str], like: list[str], dialect: Dialect) -> bool:
    """A title may hold numbers too. In doubt it is a point, so that none is dropped unseen."""
    numbers, usual = (sum(map(dialect.is_number, row)) for row in (cells, like))
    if len(cells) == len(like) and numbers >= usual - 1:
        return True
    return dialect.is_number(cells[0]) and numbers >= min(3, sum(map(bool, map(bare, cells))))


def _header(line: str, dialect: Dialect) -> list[str] | None:
    """Its cells, if they name the three axes. A header may have a separator of its own."""
    for candidate in (dialect, *DIALECTS):
        cells = candidate.split(line.lstrip("#/ "))
        if set(XYZ) <= {axis_named(bare(cell)) for cell in cells}:
            return cells
    return None


def _names(header: list[str]) -> list[str]:
    names: list[str] = []
    for i, cell in enumerate(map(bare, header)):
        names.append(cell if cell and cell not in names else f"{cell or 'column'}_{i}")
    return names


def _without_points(lines: list[str], rows: list[str], path: Path) -> Layout:
    """A header alone is a scan with no points."""
    last = next((line for line in reversed(lines) if line.strip()), "")
    for dialect in DIALECTS:
        if (header := _header(last, dialect)) and len(header) == len(dialect.split(last)):
            return Layout(dialect, len(lines), [], header, _names(header), ["0"] * len(header))
    shown = f", such as '{rows[-1][:60]}'," if rows else ""
    raise InputError(
        f"{path}: none of its first lines{shown} has three numbers; write x, y and z on each "
        "line, with no thousands separator"
    )


def _refuse_point_numbers(rows: list[list[str]], path: Path) -> None:
    """Surveyors' lists begin with a point's number, and then have north or east first."""
    firsts = [bare(row[0]) for row in rows]
    if len(rows) < 3 or len(rows[0]) < 4 or not all(map(str.isdecimal, firsts)):
        return
    if all(int(b) - int(a) == 1 for a, b in pairwise(firsts)) and not bare(rows[0][1]).isdecimal():
        raise InputError(
            f"{path}: its first column looks like point numbers; add a header such as id,x,y,z"
        )

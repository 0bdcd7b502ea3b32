"""A study's figures as Markdown, CSV and LaTeX."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from mink_openset.documents import as_text

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
LATEX |= {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "×": r"$\times$", "α": r"$\alpha$"}
LATEX |= {"β": r"$\beta$", "Ψ": r"$\Psi$", "[": "{[}", **{sign: f"\\{sign}" for sign in "&%$#_{}"}}

Figures = dict[str, Sequence[float | None]]


@dataclass(frozen=True)
class Row:
    """Each figure has a value for each seed, or one for all, or None where it is undefined."""

    names: dict[str, str]
    figures: Figures


def _summary(values: Sequence[float | None]) -> tuple[float | None, float | None]:
    """The mean and the sample's standard deviation."""
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None, stdev(defined) if len(defined) > 1 else None


def _cells(rows: Sequence[Row]) -> list[list[str]]:
    table = [[*rows[0].names, *rows[0].figures]]
    for row in rows:
        pairs = ([f"{v:.1f}" for v in _summary(s) if v is not None] for s in row.figures.values())
        names = (" ".join(name.split()) for name in row.names.values())
        table.append([*names, *(" ± ".join(pair) or "–" for pair in pairs)])
    return table


def markdown(rows: Sequence[Row]) -> str:
    header, *body = (
        [re.sub(r"[\\|*_`<>[&]", r"\\\g<0>", c) for c in line] for line in _cells(rows)
    )
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *body])


def latex(rows: Sequence[Row]) -> str:
    """It needs the booktabs package."""
    signs = str.maketrans(LATEX | {"–": "--"})
    header, *body = (" & ".join(c.translate(signs) for c in line) + r" \\" for line in _cells(rows))
    columns = "l" * len(rows[0].names) + "r" * len(rows[0].figures)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def spreadsheet(rows: Sequence[Row]) -> str:
    writer = csv.writer(text := io.StringIO())
    figures = (name + part for name in rows[0].figures for part in ("", " sd"))
    writer.writerow([*rows[0].names, *figures])
    for row in rows:
        names = map(as_text, row.names.values())
        numbers = (v for values in row.figures.values() for v in _summary(values))
        writer.writerow([*names, *(None if v is None else round(v, 3) for v in numbers)])
    return text.getvalue()


WRITERS = {"table.md": markdown, "table.csv": spreadsheet, "table.tex": latex}

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def info(
    file: Annotated[Path, Argument(metavar="FILE", help="A scan.")],
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Show what a scan holds."""
    from mink_openset.io.summary import Summary

    summary = Summary.of(file)
    crs, labels = summary.crs, dict(sorted(summary.labels.items()))
    if as_json:
        print(json.dumps(vars(summary) | {"crs": crs and vars(crs), "labels": labels}, indent=2))
        return

    unplaced = summary.points - summary.finite
    rows = {"points": f"{summary.points:,}" + f", {unplaced:,} with no position" * (unplaced > 0)}
    for axis, low, high in zip("xyz", summary.min or [], summary.max or [], strict=False):
        rows[axis] = f"{low:.10g} to {high:.10g}"
    rows["fields"] = ", ".join(summary.fields)
    rows["CRS"] = "none, so lengths are taken as metres"
    if crs:
        rows["CRS"] = f"{crs.name}; x and y in {_unit(crs.unit)}, z in {_unit(crs.vertical_unit)}"
    if summary.label_field and labels:
        rows[summary.label_field] = ", ".join(f"{n:,} of {code}" for code, n in labels.items())
    for name, value in rows.items():
        print(name.ljust(max(map(len, rows)) + 1), value.encode(errors="replace").decode())


def _unit(metres: float | None) -> str:
    if metres is None:
        return "degrees"
    return {1: "metres", 0.3048: "feet"}.get(round(metres, 4), f"units of {metres:g} m")

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from mink_openset.cli.output import command_line, report_error
from mink_openset.errors import InputError, suggest

RECIPES = {"s3dis": "s3dis-10-3"}  # where a benchmark's is not named after it


def preprocess(
    name: Annotated[
        str, Argument(metavar="NAME", help="s3dis, scannet, semantickitti or nuscenes.")
    ],
    source: Annotated[Path, Argument(metavar="SRC", help="The download, as it unpacks.")],
    folder: Annotated[Path, Argument(metavar="DST", help="The folder to pass as --data.")],
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Prepare a public benchmark, or the part of it that is there."""
    from mink_openset.data.public import BENCHMARKS
    from mink_openset.data.public.preparation import prepare, summary

    if not (benchmark := BENCHMARKS.get(name.lower())):
        raise InputError(f"{name}: no such benchmark; {suggest(name, BENCHMARKS)}")
    found = summary(benchmark, prepare(benchmark, source, folder))
    if as_json:
        print(json.dumps(found, indent=2))
    elif found["scenes"]:
        _print(found, benchmark.parts)
        recipe = RECIPES.get(benchmark.name, benchmark.name)
        print("Next:", command_line("mink-openset", "train", recipe, "--data", folder))
    for damage in found["damaged"]:
        report_error(damage)
    if found["damaged"]:
        raise Exit(1)


def _print(found: dict[str, Any], official: dict[str, int]) -> None:
    width = max(map(len, found["classes"])) + 2
    for name, points in {"class": "points", **found["classes"]}.items():
        print(name.ljust(width) + format(points, ">15" if name == "class" else ">15,"))
    print(f"\n{found['points']:,} points in {found['scenes']:,} scenes.")
    lacks = [f"{n:,} of {official[part]:,} in {part}" for part, n in found["missing"].items()]
    print(f"Scenes missing: {'; '.join(lacks) or 'none'}.")
    if bare := [f"{count:,} in {part}" for part, count in found["unlabelled"].items()]:
        print(f"Scenes without their labels: {'; '.join(bare)}.")
    for part in sorted(found["parts"].keys() - official.keys()):
        print(f"Scenes in no official split: {found['parts'][part]:,} in {part}.")

"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Run = Annotated[Path, Argument(metavar="RUN", help="A run folder, or its model.safetensors.")]
Data = Annotated[Path | None, Option(metavar="DIR", help="The data set's folder.")]
SplitName = Annotated[str, Option("--split", metavar="NAME", help="train, val or test.")]
Resume = Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")]
Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Scans, or folders of them.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting; the value is YAML. Repeatable."),
]


def changes(assignments: list[str] | None, data: Path | None = None) -> dict[str, Any]:
    """The settings that --set and --data ask for, under dotted keys."""
    from mink_openset.documents import parse_assignments  # YAML would slow --help.

    return parse_assignments(assignments or []) | ({"data.root": data} if data else {})

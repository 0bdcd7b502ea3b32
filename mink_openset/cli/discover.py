from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from mink_openset.cli.options import Assignments, Inputs, Run, changes
from mink_openset.cli.output import command_line, report_error


def discover(
    run: Run,
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")] = Path("discovered"),
    assignments: Assignments = None,
) -> None:
    """Find the unknown objects in scans, and group those that are alike."""
    from mink_openset.discovery import folder, names, page
    from mink_openset.inference.model import Model

    groups, failures = folder.discover(Model.load(run, changes(assignments)), inputs, out)
    for number, records in groups.items():
        print(f"group {number}: {page.describe(records)}")
    if groups:
        print(f"\nLook at {out / folder.PAGE}, type names in {out / names.FILE}, and then:")
        print(" ", command_line("mink-openset", "learn", run, "--data", out))
    else:
        print("No unknown object was found.")
    for failure in failures:
        report_error(failure)
    if failures:
        raise Exit(1)

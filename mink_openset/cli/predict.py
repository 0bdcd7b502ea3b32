from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from mink_openset.cli.options import Assignments, Run
from mink_openset.cli.output import report_error
from mink_openset.errors import InputError
from mink_openset.progress import track


def predict(
    run: Run,
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Scans (.bin, .ply, .npy) or folders.")
    ],
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="A .ply or .npy file, or a folder; labelled/ by default."),
    ] = None,
    assignments: Assignments = None,
) -> None:
    """Give every point a class and an unknown score."""
    from mink_openset.inference.destinations import plan
    from mink_openset.inference.model import Model
    from mink_openset.settings import parse_assignments

    jobs = plan(inputs, out)
    model = Model.load(run, parse_assignments(assignments or []))
    failures = []
    for scan, destination in track(list(jobs.items()), "predicting"):
        try:
            result = model.predict(scan)
            result.save(destination)
        except InputError as error:
            failures.append(error)
        else:
            flagged = result.is_unknown.sum()
            print(f"{destination}: {len(result.labels):,} points, {flagged:,} flagged as unknown")
    for failure in failures:
        report_error(failure)
    if failures:
        raise Exit(1)

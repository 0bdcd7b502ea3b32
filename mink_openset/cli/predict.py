from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from mink_openset.cli.options import Assignments, Run
from mink_openset.cli.output import report_error
from mink_openset.errors import InputError
from mink_openset.progress import track


def predict(
    run: Run,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Scans, or folders of them.")],
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="A folder, labelled/ by default; or one file's name."),
    ] = None,
    assignments: Assignments = None,
) -> None:
    """Give every point a class and an unknown score."""
    from mink_openset import ranks
    from mink_openset.inference.destinations import plan
    from mink_openset.inference.model import Model
    from mink_openset.settings import parse_assignments

    ranks.join()
    jobs = list(ranks.once(plan)(inputs, out).items())
    model = Model.load(run, parse_assignments(assignments or []))

    def label(job: tuple[Path, Path]) -> str | InputError:
        scan, destination = job
        try:
            result = model.predict(scan)
            result.save(destination)
        except InputError as error:
            return error
        flagged = result.is_unknown.sum()
        return f"{destination}: {len(result.labels):,} points, {flagged:,} flagged as unknown"

    failures = []
    for outcome in track(ranks.share_out(label, jobs), "predicting", total=len(jobs)):
        if isinstance(outcome, InputError):
            failures.append(outcome)
        else:
            print(outcome, flush=True)
    for failure in failures:
        ranks.once(report_error)(failure)
    if failures:
        raise Exit(1)

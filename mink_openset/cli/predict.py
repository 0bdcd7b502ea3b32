from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from mink_openset.cli.options import Assignments, Inputs, Run, changes
from mink_openset.cli.output import report_error
from mink_openset.errors import InputError
from mink_openset.progress import track


def predict(
    run: Run,
    inputs: Inputs,
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="A folder, labelled/ by default; or one file's name."),
    ] = None,
    classify: Annotated[
        bool, Option("--classify", help="Also write the classes into LAS's classification.")
    ] = False,
    assignments: Assignments = None,
) -> None:
    """Give every point a class and an unknown score."""
    from mink_openset import ranks
    from mink_openset.inference.destinations import plan
    from mink_openset.inference.labelling import label_files
    from mink_openset.inference.model import Model

    ranks.join()
    jobs = ranks.once(plan)(inputs, out)
    model = Model.load(run, changes(assignments))
    failures = []
    for outcome in track(label_files(model, jobs, classify), "predicting", total=len(jobs)):
        if isinstance(outcome, InputError):
            failures.append(outcome)
        else:
            print(outcome, flush=True)
    for failure in failures:
        ranks.once(report_error)(failure)
    if failures:
        raise Exit(1)

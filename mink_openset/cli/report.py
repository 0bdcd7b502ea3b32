from pathlib import Path
from typing import Annotated

from typer import Option

from mink_openset.cli.options import Assignments, Data, Run, SplitName, changes


def report(
    run: Run,
    data: Data = None,
    split: SplitName = "val",
    out: Annotated[
        Path | None, Option(metavar="HTML", help="The file; RUN/report.html by default.")
    ] = None,
    assignments: Assignments = None,
) -> None:
    """Write one web page on how good a model is."""
    from mink_openset import ranks
    from mink_openset.errors import InputError
    from mink_openset.inference.evaluation import evaluate_run
    from mink_openset.inference.store import folder_of
    from mink_openset.training.curves import read_curves
    from mink_openset.training.folder import RunFolder
    from mink_openset.viz.report import write_report

    folder = RunFolder(folder_of(run))
    out = out or folder.report
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: a report is a web page; end its name with .html")
    ranks.join()
    model, evaluation = evaluate_run(run, split, changes(assignments, data))
    ranks.once(write_report)(out, model, evaluation, read_curves(folder.path))
    print(out)

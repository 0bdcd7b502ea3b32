from pathlib import Path
from typing import Annotated

from typer import Option

from mink_openset.cli.options import Assignments, Data, Run, SplitName, changes


def submission(
    run: Run,
    data: Data = None,
    split: SplitName = "test",
    out: Annotated[Path, Option(metavar="ZIP", help="The file to write.")] = Path("submission.zip"),
    assignments: Assignments = None,
) -> None:
    """Write the file that a benchmark's test server takes."""
    from mink_openset.inference.submission import write_submission

    scans = write_submission(run, split, changes(assignments, data), out)
    print(f"{out}: has the labels of {scans:,} scenes")

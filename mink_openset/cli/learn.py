from pathlib import Path
from typing import Annotated

from typer import Option

from mink_openset.cli.options import Assignments, Resume, Run, changes
from mink_openset.cli.output import print_run


def learn(
    run: Run,
    classes: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="The new classes, each NAME or NAME=CODE."),
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="DIR", help="Labelled scans, discover's folder, or folders of objects."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="RUN2", help="The new run; RUN-learned by default.")
    ] = None,
    assignments: Assignments = None,
    resume: Resume = False,
) -> None:
    """Add classes to a trained model, without its old data."""
    from mink_openset import ranks
    from mink_openset.training.folder import RunFolder, beside
    from mink_openset.training.lessons import lesson
    from mink_openset.training.run import train

    ranks.join()
    config = ranks.once(lesson)(run, classes or [], data, changes(assignments))
    folder = RunFolder(beside(run, "learned", out))
    print_run(folder.path, train(config, folder, resume))

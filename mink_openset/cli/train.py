from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mink_openset.cli.options import Assignments, Data, Resume, changes
from mink_openset.cli.output import print_run


def train(
    recipe: Annotated[
        str,
        Argument(metavar="RECIPE", help="A shipped name, such as demo, or a YAML file."),
    ],
    data: Data = None,
    out: Annotated[
        Path | None, Option(metavar="RUN", help="The run folder; runs/NAME by default.")
    ] = None,
    assignments: Assignments = None,
    resume: Resume = False,
) -> None:
    """Train a model, set its threshold and evaluate it."""
    from mink_openset import ranks
    from mink_openset.config import load_recipe
    from mink_openset.training import run
    from mink_openset.training.folder import RunFolder

    ranks.join()
    config = load_recipe(recipe, changes(assignments, data))
    folder = RunFolder(out or Path("runs", config.name))
    print_run(folder.path, run.train(config, folder, resume))

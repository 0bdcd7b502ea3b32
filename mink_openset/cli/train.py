from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mink_openset.cli.options import Assignments, Data, changes
from mink_openset.cli.output import command_line, print_metrics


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
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
) -> None:
    """Train a model, set its threshold and evaluate it."""
    from mink_openset import ranks
    from mink_openset.config import load_recipe
    from mink_openset.training import run
    from mink_openset.training.folder import RunFolder

    ranks.join()
    config = load_recipe(recipe, changes(assignments, data))
    folder = RunFolder(out or Path("runs", config.name))
    print_metrics(run.train(config, folder, resume))
    print(f"\nThe model is in {folder.path}. Open {folder.report} to see how good it is.")
    print("Next, label a scan or a folder of them, look at a labelled one, or at the curves:")
    for scan in folder.example.glob("scan.???"):
        print(" ", command_line("mink-openset", "predict", folder.path, scan))
    for scan in folder.example.glob("scan.labelled.???"):
        print(" ", command_line("mink-openset", "view", scan))
    print(" ", command_line("tensorboard", "--logdir", folder.path))

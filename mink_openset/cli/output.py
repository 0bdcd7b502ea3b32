"""What the commands print."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from mink_openset.metrics.tasks import CLASSIFICATION, DETECTION, TASKS

COLUMNS = DETECTION | {"detection_error": "det. error"}


def report_error(error: object) -> None:
    # Every rank reports: this one may be alone in failing, and torchrun then ends the others.
    print("error:", *str(error).splitlines(), file=sys.__stderr__, flush=True)


def print_metrics(metrics: dict[str, Any]) -> None:
    width = max(map(len, ["their mean", *metrics["iou"], *metrics["scorers"]])) + 4

    def row(name: str, *values: float | str | None) -> None:
        cells = (f"{v:.1f}" if isinstance(v, float) else v or "-" for v in values)
        print(name.ljust(width) + "".join(cell.rjust(12) for cell in cells))

    _, things, by_class, (title, key) = task = TASKS[metrics["task"]]
    row("class", by_class.title)
    for name, figure in metrics[by_class.key].items():
        row(f"  {name}", figure)
    if task is CLASSIFICATION:
        row("their mean", metrics["class_accuracy"])
    row(title, metrics[key])
    for group in ("old", "new") * ("miou_old" in metrics):
        row(f"  {group}", metrics[f"{key}_{group}"])
    if "miou_old" in metrics and metrics[key] is None:
        print("These are only a guide. For true figures, `evaluate` on data with all the labels.")
    print()
    if metrics["auroc"] is None:
        print(f"The unknown scores were not judged: that takes both known and unknown {things}.")
    else:
        row("score", *COLUMNS.values())
        for name, figures in metrics["scorers"].items():
            row(f"  {name}", *(figures[key] for key in COLUMNS))
    shares = [f"{v:.1f}% of {kind}" for kind, v in metrics["flagged"].items() if v is not None]
    if shares:
        print(f"The {metrics['scorer']} threshold flags {' and '.join(shares)} {things}.")


def print_run(folder: Path, metrics: dict[str, Any]) -> None:
    print_metrics(metrics)
    print(f"\nThe model is in {folder}. Open {folder / 'report.html'} to see how good it is.")
    print("Next, label a file or a folder of them, look at a labelled one, or at the curves:")
    for scan in folder.glob("example/scan.???"):
        print(" ", command_line("mink-openset", "predict", folder, scan))
    for scan in folder.glob("example/scan.labelled.???"):
        print(" ", command_line("mink-openset", "view", scan))
    print(" ", command_line("tensorboard", "--logdir", folder))


def command_line(program: str, *arguments: object) -> str:
    """A line that the user can paste, also when the environment is not activated."""
    installed = Path(sys.executable).with_name(program)
    if not shutil.which(program) and installed.exists():
        nearby = installed.is_relative_to(Path.cwd())
        program = os.path.relpath(installed) if nearby else str(installed)
    return shlex.join([program, *map(str, arguments)])

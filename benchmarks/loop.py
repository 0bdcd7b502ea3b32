"""The whole loop on the street: discover, name the groups that are mostly car, and learn.

python -m benchmarks.loop DATA RUN...
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.tables import heading, row
from mink_openset import io
from mink_openset.data.public.semantickitti import read_sweep
from mink_openset.discovery import names
from mink_openset.discovery.folder import discover
from mink_openset.inference.destinations import plan
from mink_openset.inference.evaluation import evaluate_run, open_run
from mink_openset.metrics.confusion import mean
from mink_openset.training.folder import RunFolder
from mink_openset.training.lessons import lesson
from mink_openset.training.run import train


def name_cars(scans, found, codes):
    """The true labels stand in for a user, who names a group if most of its points are a car's.
    Returns the share of the cars' points that the named groups hold."""
    marked = plan(scans, found / names.SCANS).values()
    groups = np.hstack([io.read(path).fields[names.GROUP] for path in marked])
    cars = np.isin(np.hstack([read_sweep(scan).fields["label"] for scan in scans]), codes)
    named = [group for group in range(1, groups.max() + 1) if cars[groups == group].mean() > 0.5]
    (found / names.FILE).write_text("".join(f"{group}: car\n" for group in named))
    return 100 * np.isin(groups[cars], named).mean()


def ious(run, data):
    """On the validation scans, with the points of unknown classes left out."""
    confusion = evaluate_run(run, "val", {"data.root": data})[1].confusion
    confusion.counts[-1] = 0
    return confusion.iou()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="in SemanticKITTI's layout")
    parser.add_argument("runs", nargs="+", type=Path, help="of the street, with cars held out")
    options, figures = parser.parse_args(), []
    for run in options.runs:
        model, split = open_run(run, "train", {"data.root": options.data})
        scans = [options.data / name for name in split.names]
        with TemporaryDirectory() as folder:
            found, learned = Path(folder, "found"), Path(folder, "learned")
            discover(model, scans, found)
            held = name_cars(scans, found, model.legend.unknown["car"])
            train(lesson(run, [], found, {}), RunFolder(learned))
            *old, car = ious(learned, options.data)
        figures.append((held, car, mean(ious(run, options.data)), mean(old)))
    heading("Run", "cars' points named", "car IoU", "old mIoU before", "after")
    for run, values in zip([*options.runs, "mean"], [*figures, np.mean(figures, 0)], strict=True):
        row(str(run), *(f"{value:.1f}" for value in values))


if __name__ == "__main__":
    main()

from pathlib import Path
from typing import Annotated

from typer import Option

from mink_openset.cli.options import Assignments, Run, changes


def calibrate(
    run: Run,
    data: Annotated[
        Path, Option(metavar="DIR", help="A few scans, labelled or not, or 20 objects.")
    ],
    out: Annotated[
        Path | None, Option(metavar="RUN2", help="The new run; RUN-calibrated by default.")
    ] = None,
    assignments: Assignments = None,
) -> None:
    """Set a model's threshold anew, for another site or sensor."""
    from mink_openset.inference.evaluation import recorded_root
    from mink_openset.inference.model import Model
    from mink_openset.inference.recalibration import known_scores
    from mink_openset.inference.store import StoredModel
    from mink_openset.openset import calibration
    from mink_openset.training.folder import RunFolder, beside

    folder = RunFolder(beside(run, "calibrated", out))
    model = Model.load(run, changes(assignments))
    config = model.config.changed({"data.root": recorded_root(run)}, ("data.root",))
    folder.check_available(config, resume=False)

    rankings, labelled = known_scores(model, data)
    thresholds = {name: calibration.calibrate(ranking) for name, ranking in rankings.items()}
    with folder.claim(config, resume=False):
        StoredModel(config, model.network.state_dict(), thresholds).write(folder.model)

    scores, _, counts = rankings[model.scorer].table()
    new = Model(model.network, thresholds).threshold
    things = "objects" if config.data.card.whole else "points"
    print(f"Of {counts.sum():,} {things} taken to be known ({labelled} of the files had labels):")
    for name, threshold in ("old", model.threshold), ("new", new):
        share = counts[scores > threshold].sum() / counts.sum()
        print(f"  the {name} threshold, {threshold:.4g}, flags {share:.1%}")
    print(f"The model is in {folder.path}.")

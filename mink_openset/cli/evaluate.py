import json
from typing import Annotated

from typer import Option

from mink_openset.cli.options import Assignments, Data, Run, SplitName, changes
from mink_openset.cli.output import print_metrics


def evaluate(
    run: Run,
    data: Data = None,
    split: SplitName = "val",
    assignments: Assignments = None,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Measure a model on labelled scenes."""
    from mink_openset import ranks
    from mink_openset.inference.evaluation import evaluate_run

    ranks.join()
    model, evaluation = evaluate_run(run, split, changes(assignments, data))
    metrics = evaluation.metrics(model.threshold)
    if as_json:
        print(json.dumps(metrics, indent=2))
    else:
        print_metrics(metrics)

import json
from typing import Annotated

from typer import Option

from mink_openset.cli.options import Assignments, Data, Run
from mink_openset.cli.output import print_metrics


def evaluate(
    run: Run,
    data: Data = None,
    split: Annotated[str, Option(metavar="NAME", help="train, val or test.")] = "val",
    assignments: Assignments = None,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Measure a model on labelled scenes."""
    from mink_openset import ranks
    from mink_openset.documents import parse_assignments
    from mink_openset.inference.evaluation import evaluate_run

    ranks.join()
    changes = parse_assignments(assignments or []) | ({"data.root": data} if data else {})
    metrics = evaluate_run(run, split, changes)
    if as_json:
        print(json.dumps(metrics, indent=2))
    else:
        print_metrics(metrics)

"""Times the native engine beside MinkowskiEngine and spconv, and prints Markdown tables."""

import argparse
import os
from importlib import import_module
from pathlib import Path

# These would hold the peers' OpenBLAS to an older CPU's kernels. It reads them when it loads.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)


def main():
    import torch

    from benchmarks import commands, engines
    from benchmarks.inputs import FOR_A_CPU, GENERATED, INPUTS
    from mink_openset.models import MINKUNETS
    from mink_openset.sparse.cpu.target import BF16_DOT
    from mink_openset.sparse.select import DTYPES

    def later(module, name):  # Their libraries are not needed on a GPU.
        return lambda options: getattr(import_module(f"benchmarks.{module}"), name)(options)

    reports = {
        "speed": engines.report_speed,
        "memory": engines.report_memory,
        "scaling": engines.report_scaling,
        "commands": commands.report_commands,
        "methods": commands.report_methods,
        "readers": later("files", "report_readers"),
        "survey": later("files", "report_survey"),
        "preparation": later("public", "report_preparation"),
        "loading": later("public", "report_loading"),
        "evaluation": later("public", "report_evaluation"),
    }
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="holds semantickitti/ and airborne/")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--reports", nargs="+", choices=reports)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS)
    parser.add_argument("--backbones", nargs="+", choices=MINKUNETS, default=engines.BACKBONES)
    parser.add_argument("--precisions", nargs="+", choices=DTYPES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tuning", action="store_true", help="use the inputs meant for tuning")
    options = parser.parse_args()

    on_cpu = options.device.type == "cpu"
    possible = list(reports) if options.data and on_cpu else ["speed"]
    options.reports = options.reports or possible
    inputs = FOR_A_CPU if on_cpu else list(INPUTS)
    options.inputs = options.inputs or (inputs if options.data else GENERATED)
    options.precisions = options.precisions or (["fp32"] if on_cpu and not BF16_DOT else [*DTYPES])
    if not set(options.reports) <= set(possible):
        parser.error("on a GPU, or with no data folder, the only report is speed")
    if not (options.data or set(options.inputs) <= set(GENERATED)):
        parser.error("the real scans need the data folder")
    for name in options.reports:
        reports[name](options)


if __name__ == "__main__":
    main()

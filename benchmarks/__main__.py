"""Times the native engine beside MinkowskiEngine and spconv, and prints Markdown tables."""

import argparse
import os
from pathlib import Path

# These would hold the peers' OpenBLAS to an older CPU's kernels. It reads them when it loads.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)


def main():
    from benchmarks import commands, engines
    from benchmarks.inputs import INPUTS
    from mink_openset.sparse.cpu.target import BF16_DOT

    reports = {
        "speed": engines.report_speed,
        "memory": engines.report_memory,
        "scaling": engines.report_scaling,
        "commands": commands.report_commands,
        "pointcam": commands.report_pointcam,
    }
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with semantickitti/ and airborne/")
    for flag, choices in {
        "--reports": reports,
        "--inputs": INPUTS,
        "--backbones": engines.BACKBONES,
        "--precisions": ("fp32", "bf16") if BF16_DOT else ("fp32",),
    }.items():
        parser.add_argument(flag, nargs="+", choices=choices, default=list(choices))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tuning", action="store_true", help="use the inputs meant for tuning")
    options = parser.parse_args()
    for name in options.reports:
        reports[name](options)


if __name__ == "__main__":
    main()

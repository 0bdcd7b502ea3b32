#!/usr/bin/env bash
# Tests the Triton kernels on this machine's GPU, and times MinkUNet34C beside the installed peers.
# Arguments go to the benchmark: a data folder adds real scans to the generated rooms.
set -euo pipefail
# shellcheck source=tools/env.sh
source "$(dirname "$0")/env.sh"
use_environment dev
cd "$ROOT"
"$PYTHON" -c 'import sys, torch; torch.cuda.is_available() or sys.exit("error: torch sees no GPU")'
"$PYTHON" -m pytest --numprocesses auto --maxprocesses 8 tests/sparse/gpu # Most of it is compiling.
"$PYTHON" -m benchmarks "$@" --device cuda --reports speed --backbones minkunet34c --rounds 10

#!/usr/bin/env bash
# Runs ruff, mypy and pytest. Arguments go to pytest.
set -euo pipefail
# shellcheck source=tools/env.sh
source "$(dirname "$0")/env.sh"
use_environment dev
cd "$ROOT"
"$PYTHON" -m ruff check
"$PYTHON" -m ruff format --check
"$PYTHON" -m mypy
# The workers share the cores, so their idle threads must not spin.
OMP_WAIT_POLICY=passive "$PYTHON" -m pytest --numprocesses 2 --dist loadfile "$@"

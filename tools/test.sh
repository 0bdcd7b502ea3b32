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
"$PYTHON" -m pytest "$@"

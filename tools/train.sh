#!/usr/bin/env bash
# Runs `mink-openset train` with these arguments, after installing the package if that is needed.
set -euo pipefail
# shellcheck source=tools/env.sh
source "$(dirname "$0")/env.sh"
use_environment ""
exec "$PYTHON" -m mink_openset train "$@"

# Sourced by the other scripts. Sets ROOT and PYTHON, and makes .venv when it is needed.
# shellcheck shell=bash

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# use_environment EXTRA: choose a Python that has the package, with that extra if it is not empty.
# PYTHON comes first if it is set, then .venv, then python3.
use_environment() {
    local extra=$1 chosen=${PYTHON:-}
    local wanted=(mink_openset torch numba)
    [[ $extra == dev ]] && wanted+=(pytest xdist hypothesis sklearn ruff mypy)

    # -I keeps the checkout itself from passing for an installed package.
    PYTHON=$(command -v "${PYTHON:-python3}") || {
        echo "error: Python was not found; install 3.11 or later, or set PYTHON to its path" >&2
        return 1
    }
    if [[ -n $chosen || ! -e $ROOT/.venv ]] && "$PYTHON" -I -c '
import importlib.util, sys
sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))' "${wanted[@]}"; then
        return
    fi

    [[ -x $ROOT/.venv/bin/pip ]] || "$PYTHON" -m venv "$ROOT/.venv"
    PYTHON=$ROOT/.venv/bin/python
    # The stamp is written last, so an interrupted install is taken up again.
    local stamp=$ROOT/.venv/installed-${extra:-base}
    if ! cmp -s "$ROOT/setup.cfg" "$stamp"; then
        echo "Installing mink-openset into $ROOT/.venv" >&2
        "$PYTHON" -m pip install --quiet --constraint "$ROOT/constraints.txt" \
            --editable "$ROOT${extra:+[$extra]}" >&2
        cp "$ROOT/setup.cfg" "$stamp"
    fi
}

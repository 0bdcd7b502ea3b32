#!/usr/bin/env bash
# Fills /opt/venv with torch, the package and MinkowskiEngine. Needs CUDA 13 in /usr/local/cuda.
set -euo pipefail
cd "$(dirname "$0")/.."

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends g++ libopenblas-dev

export PYTHON=/opt/venv/bin/python
/usr/bin/python3 -m venv /opt/venv
"$PYTHON" -m pip install --quiet --constraint constraints.txt ".[viewer]"
tools/install_minkowski.sh --cuda

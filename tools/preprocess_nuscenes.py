#!/usr/bin/env python3
"""`mink-openset preprocess nuscenes`, with the checkout's .venv if need be."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

python = Path(__file__).resolve().parents[1] / ".venv/bin/python"
if find_spec("mink_openset") or not python.exists():
    python = Path(sys.executable)
os.execv(python, [python, "-m", "mink_openset", "preprocess", "nuscenes", *sys.argv[1:]])

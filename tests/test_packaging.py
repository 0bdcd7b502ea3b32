import os
import shutil
import subprocess
import sys
from pathlib import Path

from plyfile import PlyData

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_whole_and_runs_the_demo_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "runs")
    for name in ("mink_openset", "configs", "datasets"):
        shutil.copytree(ROOT / name, source / name, ignore=unwanted)
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    install = ["pip", "install", "--no-deps", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)

    def modules(root):
        return {path.relative_to(root) for path in (root / "mink_openset").rglob("*.py")}

    assert modules(site) == modules(ROOT)
    assert {p.name for p in site.iterdir() if p.suffix != ".dist-info"} == {"bin", "mink_openset"}

    short = "--set train.steps=2 --set data.splits.train=0-1 --set data.splits.val=1000"
    for arguments in (f"train demo {short}", "predict runs/demo runs/demo/example/scan.ply"):
        command = [site / "bin/mink-openset", *arguments.split()]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": site}, check=True)
    points = PlyData.read(tmp_path / "labelled/scan.ply")["vertex"]
    assert 0 < points["is_unknown"].mean() < 0.5

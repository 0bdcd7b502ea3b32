import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = [ROOT / ".ci/run", *ROOT.glob("tools/*.sh"), *ROOT.glob("docker/*.sh")]


def run(*command, **variables):
    options = {"cwd": ROOT, "env": os.environ | variables, "capture_output": True, "text": True}
    return subprocess.run(command, **options)


@pytest.mark.parametrize(
    ("linter", "files"), [("shellcheck", SCRIPTS), ("hadolint", ["Dockerfile"])]
)
def test_the_linter_finds_nothing(linter, files):
    path = shutil.which(linter) or shutil.which(linter, path=Path(sys.executable).parent)
    if not path:
        pytest.skip(f"{linter} is not installed")
    result = run(path, *files)
    assert result.returncode == 0, result.stdout


def test_a_chosen_python_comes_before_the_checkouts_environment(tmp_path):
    """As in the image, where a mounted checkout's .venv belongs to the host."""
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    (tmp_path / ".venv").mkdir()
    result = run(tmp_path / "tools/train.sh", "--help", PYTHON=sys.executable)
    assert "--resume" in result.stdout
    assert not any((tmp_path / ".venv").iterdir())


def test_a_cuda_build_without_its_tools_names_the_cause(tmp_path):
    result = run("tools/install_minkowski.sh", "--cuda", PYTHON=sys.executable, CUDA_HOME=tmp_path)
    assert result.returncode == 1
    assert "built without CUDA" in result.stderr or "no nvcc" in result.stderr

"""Compiles every Triton kernel that MinkUNet34C launches, for GPUs that need not be here."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")

SHARED_MEMORY = 99 * 1024  # What sm_86, sm_89 and sm_120 allow a program; the others allow more.
KERNELS = {
    *("_link", "_refine", "_sort_keys", "_arrange", "_list_pairs"),
    *("_convolve", "_correlate", "_tabulate", "_finish", "_gate", "_unnormalize"),
}


@pytest.fixture(scope="module")
def compilations(tmp_path_factory):
    """Both at once, in processes where Triton's interpreter is off."""
    variables = {"TRITON_INTERPRET": "0", "OMP_NUM_THREADS": "1"}
    options = {"cwd": Path(__file__).parents[2], "env": os.environ | variables, "text": True}
    command = [sys.executable, "-m", "tests.sparse.gpu.ahead_of_time"]
    return {
        sm: subprocess.Popen([*command, sm], stdout=subprocess.PIPE, **options)
        for sm in ("80", "90")
    }


@pytest.mark.parametrize(("sm", "instruction"), [("80", "mma.sync"), ("90", "wgmma")])
def test_the_kernels_compile_to_tensor_core_code(compilations, sm, instruction):
    kernels = [json.loads(line) for line in compilations[sm].communicate()[0].splitlines()]
    assert compilations[sm].returncode == 0
    assert {kernel["name"] for kernel in kernels} == KERNELS
    for kernel in kernels:
        assert kernel["shared"] <= SHARED_MEMORY, kernel["name"]
        assert not re.search(r"\b(atom|red)\.", kernel["ptx"])
    for name in ("_convolve", "_correlate"):
        for kind in ("bf16", "tf32"):
            pattern = rf"{instruction}\S*{kind}"
            assert any(k["name"] == name and re.search(pattern, k["ptx"]) for k in kernels)

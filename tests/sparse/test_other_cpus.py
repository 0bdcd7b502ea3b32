"""Numba compiles for the CPU that these variables describe, and the kernels follow it."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import pytest

from mink_openset.sparse.cpu.target import FEATURES

ROOT = Path(__file__).parents[2]

DUMP_THE_KERNELS = """
import sys, pathlib, numpy as np, torch
from mink_openset.sparse.cpu import convolution, correlation, normalization, target
from tests.sparse.test_kernels import Layer, NativeEngine, on_cpu, run

assert target.LANES == 4
layer = Layer(torch.ones(1, 2, 3, requires_grad=True), 1, 0, norm=torch.nn.BatchNorm1d(3))
engine = on_cpu(NativeEngine, (np.eye(3), [3]))
run(engine, layer, torch.eye(3, 2).requires_grad_()).sum().backward()
for kernel in (
    convolution._pack, convolution._convolve, correlation._correlate,
    normalization._finish, normalization._differentiate,
):
    _, code = kernel.inspect_llvm().popitem()
    pathlib.Path(sys.argv[1], kernel.__name__ + ".ll").write_text(code)
"""


def python_on(cpu, features, *arguments, **variables):
    variables |= {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features, "PYTHONPATH": ROOT}
    command = [sys.executable, *arguments]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.skipif("avx512f" not in FEATURES, reason="there is nothing wider to mask")
def test_the_avx2_kernels_pass_the_same_tests():
    haswell = "haswell", "+avx2,+fma"
    lanes = "from mink_openset.sparse.cpu.target import LANES; print(LANES)"
    assert python_on(*haswell, "-c", lanes) == "8\n"
    python_on(*haswell, "-m", "pytest", ROOT / "tests/sparse/test_kernels.py")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="an Arm CPU runs them for real")
def test_the_neon_kernels_compile_to_fused_vector_instructions(tmp_path):
    python_on("generic", "", "-c", DUMP_THE_KERNELS, tmp_path, NUMBA_CACHE_DIR=tmp_path)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    arm = llvm.Target.from_triple("aarch64-linux-gnu").create_target_machine(features="+neon")
    assembly = {}
    for path in tmp_path.glob("*.ll"):
        # The x86 back end has left one mark, in Numba's reference counting.
        module = llvm.parse_assembly(path.read_text().replace("llvm.x86.atomic.", "atomic."))
        module.triple, module.data_layout = arm.triple, str(arm.target_data)
        assembly[path.stem] = arm.emit_assembly(module)
    assert {"_pack", "_finish", "_differentiate"} <= set(assembly)
    for name in ("_convolve", "_correlate"):
        assert sum("fmla" in line and ".4s" in line for line in assembly[name].splitlines()) >= 16

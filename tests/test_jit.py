import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys
from mink_openset.jit import serial

@serial
def double(x):
    return 2 * x

print(double(eval(sys.argv[1])))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}

    def start(value="21", **variables):
        home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], tmp_path / "home")
        command = [sys.executable, tmp_path / "program.py", value]
        pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(command, env=inherited | home | variables, text=True, **pipes)

    return start


def compiles(process, expected="42"):
    out, err = process.communicate()
    assert out.strip() == expected, err
    return "Compiling" in err


def test_only_the_first_run_on_each_cpu_compiles_and_says_so(start):
    other = {"NUMBA_CPU_NAME": "generic"}
    assert [compiles(start(**cpu)) for cpu in ({}, {}, other, other, {})] == [1, 0, 1, 0, 0]


def test_processes_that_start_together_leave_a_sound_cache(start):
    cases = {"21": "42", "0.25": "0.5", "1j": "2j"}
    for first_time in (True, False):
        processes = {expected: start(value) for value, expected in cases.items()}
        assert all([compiles(p, expected) == first_time for expected, p in processes.items()])  # noqa: C419


def test_a_read_only_install_caches_in_the_users_folder(start, tmp_path):
    (tmp_path / "__pycache__").touch()  # Permissions would not stop root.
    assert [compiles(start()) for _ in range(2)] == [True, False]


def test_with_nowhere_to_write_it_still_runs_and_names_the_way_out(start, tmp_path):
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    out, err = start().communicate()
    assert out == "42\n"
    assert "NUMBA_CACHE_DIR" in err

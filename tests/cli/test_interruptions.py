"""Whatever stops the shared run, `--resume` must end with its weights."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mink_openset.config import load_recipe
from mink_openset.training.folder import RunFolder
from mink_openset.training.run import train

# The real command, with `action` just before the nth call of a function.
SABOTAGED = """
import itertools, os, resource, signal
from mink_openset.cli import main
from mink_openset.training.trainer import Trainer

calls, original = itertools.count(1), {function}
def sabotaged(*arguments):
    if next(calls) == {nth}:
        {action}
    return original(*arguments)
{function} = sabotaged
main()
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"


@pytest.fixture
def stop(recipe, tmp_path):
    def stop(function, nth, action):
        program = SABOTAGED.format(function=function, nth=nth, action=action)
        arguments = "train", recipe, "--out", tmp_path, "--set", "train.checkpoint_every=4"
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    return stop


@pytest.fixture
def resume(recipe, run, tmp_path):
    def resume(saved_step):
        folder = RunFolder(tmp_path)
        assert (folder.load_checkpoint() or {"step": None})["step"] == saved_step
        train(load_recipe(recipe, {}), folder, resume=True)
        np.testing.assert_equal(load_file(folder.model), load_file(run / folder.model.name))
        assert not list(tmp_path.rglob("*.partial"))
        curve = EventAccumulator(str(tmp_path)).Reload().Scalars("loss/total")
        assert [point.step for point in curve if point.step % 10 == 0] == [10, 20, 30, 40, 50, 60]

    return resume


@pytest.mark.parametrize(
    ("function", "nth", "saved_step"),
    [
        pytest.param("os.fsync", 1, None, id="writing the config"),
        pytest.param("Trainer.step", 3, None, id="before the first checkpoint"),
        pytest.param("os.fsync", 4, 8, id="writing a checkpoint"),
        pytest.param("os.fsync", 18, 60, id="writing the metrics"),
    ],
)
def test_kill_9_loses_nothing(stop, resume, function, nth, saved_step):
    assert stop(function, nth, KILL).returncode == -signal.SIGKILL
    resume(saved_step)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_first(stop, resume, number):
    result = stop("Trainer.step", 7, f"os.kill(os.getpid(), {number:d})")
    assert result.returncode == 128 + number
    assert result.stderr.endswith("saved at step 7; go on with --resume\n")
    resume(7)


def test_a_full_disk_leaves_the_last_good_checkpoint(stop, resume):
    result = stop("Trainer.step", 6, "resource.setrlimit(resource.RLIMIT_FSIZE, (99999, 99999))")
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert all(words in result.stderr for words in ("disk is full", "last good checkpoint"))
    resume(4)

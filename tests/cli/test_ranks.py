"""Several ranks, with gloo on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

TRAIN_SH = Path(__file__).parents[2] / "tools/train.sh"
SHORT = "--set", "train.steps=12"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "PYTHON": sys.executable}

# The real command, in which only the second rank meets trouble.
TROUBLED = """
import dataclasses, os, signal
from mink_openset.cli import main
from mink_openset.training.trainer import Trainer

def draw(trainer, draw=Trainer.draw):
    batch = draw(trainer)
    if os.environ["RANK"] == "1" and trainer.done == 4:
        {action}
    return batch
Trainer.draw = draw
main()
"""


def start(*command, **variables):
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    environment = os.environ | LOOPBACK | variables
    return subprocess.Popen(command, env=environment, text=True, **pipes)


def finish(process, ok=True):
    try:
        out, err = process.communicate(timeout=240)
    finally:
        process.terminate()
    assert (process.returncode == 0) == ok, err
    return out, err


def torchrun(ranks, *arguments, ok=True):
    launch = "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"
    return finish(start(sys.executable, "-m", "torch.distributed.run", *launch, *arguments), ok)


def troubled(action, recipe, folder, ok):
    (folder / "program.py").write_text(TROUBLED.format(action=action))
    return torchrun(
        2, folder / "program.py", "train", recipe, "--out", folder / "run", *SHORT, ok=ok
    )


def weights(run):
    return load_file(run / "model.safetensors")


@pytest.fixture(scope="module")
def two_ranks(recipe, tmp_path_factory):
    run = tmp_path_factory.mktemp("two_ranks")
    out, err = finish(start(TRAIN_SH, recipe, "--out", run, *SHORT, NPROC_PER_NODE="2"))
    assert out.count("mIoU") == err.count("2 × cpu") == 1
    return run


def test_two_ranks_learn_and_report_the_figures_of_the_model_that_they_store(cli, two_ranks):
    figures = json.loads((two_ranks / "metrics.json").read_text())
    alone = json.loads(cli("evaluate", two_ranks, "--json").stdout)
    assert figures["iou"]["ground"] > 70
    assert EventAccumulator(str(two_ranks)).Reload().Scalars("val/miou")[0].step == 12
    assert (figures["iou"], figures["points"]) == (alone["iou"], alone["points"])
    assert figures["auroc"] == pytest.approx(alone["auroc"], abs=1e-4)


def test_two_nodes_with_no_shared_disk_resume_to_the_weights_of_one(recipe, two_ranks, tmp_path):
    _, err = troubled("os.kill(os.getpid(), signal.SIGTERM)", recipe, tmp_path, ok=False)
    assert "saved at step 5" in err

    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    nodes = [
        start(
            TRAIN_SH, recipe, "--out", run, "--resume", *SHORT, NNODES="2", NODE_RANK=n, **meeting
        )
        for n, run in (("0", tmp_path / "run"), ("1", tmp_path / "elsewhere"))
    ]
    for node in nodes:
        finish(node)
    np.testing.assert_equal(weights(tmp_path / "run"), weights(two_ranks))
    assert not (tmp_path / "elsewhere").exists()


def test_all_ranks_skip_a_step_that_one_cannot_take(recipe, tmp_path):
    _, err = troubled("batch.features[:] = float('nan')", recipe, tmp_path, ok=True)
    assert "1 of 12 steps" in err
    assert all(np.isfinite(values).all() for values in weights(tmp_path / "run").values())


def test_more_ranks_than_scenes_give_the_figures_of_one_process(run):
    evaluate = "-m", "mink_openset", "evaluate", run, "--json"
    assert torchrun(3, *evaluate)[0] == finish(start(sys.executable, *evaluate))[0]


def test_ranks_share_out_files_and_go_on_past_a_bad_one(run, scan, tmp_path):
    scans = shutil.copytree(scan.parent, tmp_path / "scans")
    (scans / "000000b.bin").write_bytes(b"short")
    predict = "-m", "mink_openset", "predict", run, scans, "--out"
    out, err = torchrun(2, *predict, tmp_path / "two", ok=False)
    finish(start(sys.executable, *predict, tmp_path / "one"), ok=False)
    one, two = ({p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in ("one", "two"))
    assert one == two
    assert len(two) == len(out.splitlines()) == 2
    assert err.count("000000b.bin: truncated") == 1

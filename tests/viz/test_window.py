"""The real command under Xvfb, worked by keys and the mouse, and judged by its pixels."""

import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import ImageGrab

from mink_openset import io
from mink_openset.data.rooms import generate_room
from mink_openset.io.crs import Crs
from mink_openset.viz import palette

TITLE = "search --name room.ply getwindowname"

pytestmark = pytest.mark.skipif(
    not (find_spec("open3d") and shutil.which("Xvfb") and shutil.which("xdotool")),
    reason="needs Open3D, Xvfb and xdotool",
)


@pytest.fixture
def room(tmp_path):
    cloud = generate_room(1000)
    cloud = cloud.take(slice(None, None, 3))
    labels, scores = cloud.fields["label"], np.linspace(0, 0.4, len(cloud)).astype("f4")
    scores[labels >= 8] += 0.6
    added = {"predicted_class": labels, "unknown_score": scores, "is_unknown": labels >= 8}
    io.write(cloud.with_fields(added), tmp_path / "room.ply")
    return tmp_path / "room.ply", scores


@pytest.fixture
def display():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def test_the_window_follows_keys_and_the_mouse(room, display):
    (path, scores), variables = room, os.environ | {"DISPLAY": display}

    def xdotool(line):
        command = ["xdotool", *line.split()]
        return subprocess.run(command, env=variables, capture_output=True, text=True).stdout

    def flagged():
        found = re.search(r"flags ([\d,]+)", xdotool(TITLE))
        return int(found[1].replace(",", "")) if found else 0

    def flagged_at_the_sliders_end():
        """It presses each time, because on busy cores a press may fall between two frames."""
        xdotool("mousemove 1260 100 mousedown 1 sleep 1 mouseup 1")
        return flagged()

    def dragged(color):
        """Each time too."""
        xdotool("mousemove 500 400 mousedown 1 sleep 0.5 mousemove 700 450 sleep 0.5 mouseup 1")
        return pixels(color)

    def pixels(color, columns=slice(1000)):
        """Of that hue, however it is lit."""
        image = np.asarray(ImageGrab.grab(xdisplay=display))[:, columns] + 1.0
        wanted = palette.rgb([color])[0] + 1.0
        return np.abs(image / image.sum(2, keepdims=True) - wanted / wanted.sum()).max(2) < 0.02

    command = [sys.executable, "-m", "mink_openset", "view", path, "--view", "unknown"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as viewer:
        try:
            assert until(flagged) == np.count_nonzero(scores > 0.5)
            until(lambda: 1000 < pixels(palette.UNKNOWN).sum() < 60_000)

            xdotool("mousemove 500 400 key --repeat 9 Left")
            until(lambda: flagged() > np.count_nonzero(scores > 0.5))
            until(lambda: pixels(palette.UNKNOWN).sum() > 80_000)
            until(lambda: flagged_at_the_sliders_end() < np.count_nonzero(scores > 0.5) / 2)

            # The slider takes all keys until it has drawn its release.
            until(lambda: "class" in xdotool("mousemove 500 400 key 2 " + TITLE))
            ceiling, _, wall, *_ = palette.CLASSES
            until(lambda: pixels(wall).sum() > 20_000 and pixels(wall, slice(1010, None)).any())
            assert pixels(ceiling).sum() < 1000
            xdotool("key c")
            until(lambda: pixels(ceiling).sum() > 20_000)

            first = pixels(ceiling)
            until(lambda: (dragged(ceiling) != first).sum() > 20_000)
            xdotool("key q")
            assert viewer.wait(60) == 0
        finally:
            viewer.kill()


@pytest.mark.parametrize("name", ["", ":5999"])
def test_with_no_display_it_points_to_screenshots(cli, room, monkeypatch, name):
    monkeypatch.setenv("DISPLAY", name)
    assert "--screenshot" in cli("view", room[0], ok=False).stderr


def test_open3d_reads_a_ply_with_a_long_crs_and_note(tmp_path):
    open3d = pytest.importorskip("open3d")
    cloud = replace(generate_room(0), crs=Crs.parse("EPSG:2154+5720"), note='a \\ "b" ' * 500 + ".")
    for path in tmp_path / "a.ply", tmp_path / "a.pcd":
        io.write(cloud, path)
        assert len(open3d.io.read_point_cloud(path).points) == len(cloud)
        assert io.read(path).note == cloud.note
    assert io.read(tmp_path / "a.ply").crs.name == cloud.crs.name

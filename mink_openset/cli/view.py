import ctypes
import math
import shlex
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated

from typer import Argument, Option

from mink_openset.cli.options import Assignments, changes
from mink_openset.errors import InputError, suggest
from mink_openset.progress import say

INSTEAD = "or pass --screenshot out.png, which works without"


def view(
    file: Annotated[Path, Argument(metavar="FILE", help="A prediction; with --run, any scan.")],
    run: Annotated[
        Path | None, Option("--run", metavar="RUN", help="Predict with this model first.")
    ] = None,
    names: Annotated[
        list[str] | None,
        Option(
            "--view",
            metavar="NAME",
            help="score, class, unknown, scan, truth, errors. A screenshot takes several, or all.",
        ),
    ] = None,
    threshold: Annotated[float | None, Option(help="In place of the model's.")] = None,
    whole: Annotated[bool, Option("--whole", help="Keep a room's ceiling and near walls.")] = False,
    screenshot: Annotated[
        Path | None, Option(metavar="PNG", help="Write a picture; this needs no display.")
    ] = None,
    width: Annotated[int, Option(min=600, max=8000, help="The picture's, in pixels.")] = 2000,
    assignments: Assignments = None,
) -> None:
    """Look at a prediction, in a window or as a picture."""
    from mink_openset.files import replacing
    from mink_openset.viz import views
    from mink_openset.viz.exhibit import Exhibit
    from mink_openset.viz.pictures import picture

    chosen = " ".join(names or []).lower().replace(",", " ").split()
    for name in set(chosen) - {*views.VIEWS, "all"}:
        raise InputError(f"--view {name}: there is no such view; {suggest(name, views.VIEWS)}")
    if screenshot and screenshot.suffix.lower() != ".png":
        raise InputError(f"{screenshot}: a screenshot is a PNG; end its name with .png")
    if not math.isfinite(threshold or 0):
        raise InputError(f"--threshold {threshold}: give a finite number")
    if assignments and not run:
        raise InputError("--set: changes how a model predicts; pass --run too, or use --threshold")
    window = None if screenshot else _window()

    exhibit = Exhibit.read(file, run, changes(assignments))
    if not exhibit.legend.scorer:
        say(f"note: {file} holds no class names or threshold, so they are guessed; pass --run RUN")
    possible = views.available(exhibit)
    first, whole = "class" if exhibit.legend.whole else "score", whole or exhibit.legend.whole
    chosen = list(possible) if "all" in chosen else chosen or [first]
    for name in set(chosen) - set(possible):
        raise InputError(f"{file}: has no true labels for --view {name}; use {', '.join(possible)}")
    threshold = exhibit.legend.threshold if threshold is None else threshold
    if window:
        window.show(exhibit, file.name, chosen[0], threshold, whole)
    elif screenshot:
        paintings = [possible[name](exhibit, threshold) for name in chosen]
        with replacing(screenshot) as stream:
            stream.write(picture(exhibit.scene.xyz, paintings, width, whole))
        print(f"{screenshot}: {views.flagged(exhibit, threshold)}")


def _window() -> ModuleType:
    try:
        window = import_module("mink_openset.viz.window")
    except ModuleNotFoundError:
        raise InputError(
            f"the window needs the viewer extra, Open3D; run {_install_line()}, {INSTEAD}"
        ) from None
    except ImportError as error:
        raise InputError(
            f"Open3D lacks a system library ({error}); on Debian or Ubuntu run "
            f"apt install libegl1 libgl1 libgomp1 libusb-1.0-0, {INSTEAD}"
        ) from None
    # With a display that does not answer, Open3D would run unseen for ever.
    if sys.platform == "linux" and not _display_answers():
        raise InputError(f"no display answers, so there is no window; check DISPLAY, {INSTEAD}")
    return window


def _display_answers() -> bool:
    x11 = ctypes.CDLL("libX11.so.6")  # Open3D has loaded it.
    x11.XOpenDisplay.restype = ctypes.c_void_p
    return bool(x11.XOpenDisplay(None))


def _install_line() -> str:
    checkout = Path(__file__).parents[2]
    wanted = ["-e", f"{checkout}[viewer]"] if (checkout / "setup.cfg").is_file() else ["open3d"]
    return shlex.join([sys.executable, "-m", "pip", "install", *wanted])

"""The command line. Commands import torch only once they run, so that `--help` answers at once."""

import atexit
import gc
import os
import sys

import typer

from mink_openset import __version__
from mink_openset.cli.calibrate import calibrate
from mink_openset.cli.compare import compare
from mink_openset.cli.discover import discover
from mink_openset.cli.evaluate import evaluate
from mink_openset.cli.info import info
from mink_openset.cli.init import init
from mink_openset.cli.learn import learn
from mink_openset.cli.output import report_error
from mink_openset.cli.predict import predict
from mink_openset.cli.preprocess import preprocess
from mink_openset.cli.report import report
from mink_openset.cli.submission import submission
from mink_openset.cli.train import train
from mink_openset.cli.view import view
from mink_openset.errors import InputError, Stopped
from mink_openset.progress import say

app = typer.Typer(
    help=f"Open-world segmentation and classification of 3D point clouds. Version {__version__}.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
EVERYDAY = info, init, train, evaluate, predict, view, report, calibrate, discover, learn
for command in (*EVERYDAY, preprocess, compare, submission):
    app.command()(command)


def main() -> None:
    # Sweeping torch's objects, while it loads and again at exit, would take most of a second.
    gc.set_threshold(700, 10, 1000)
    atexit.register(gc.freeze)
    status = _run()
    if "TORCHELASTIC_RUN_ID" in os.environ:
        # A thread of gloo's may still be freeing a tensor, and would abort a Python that is
        # shutting down. So a rank skips the shutdown.
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def _run() -> int:
    try:
        app(prog_name="mink-openset")
    except SystemExit as end:
        return int(end.code or 0)
    except Stopped as stop:
        say(f"{stop}; {stop.way_on}")
        return 128 + stop.signal
    except InputError as error:
        report_error(error)
    except OSError as error:
        report_error(f"{error.filename}: {error.strerror}; check the path and its permissions")
    return 1

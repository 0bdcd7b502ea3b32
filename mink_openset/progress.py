"""Progress on standard error: a bar on a terminal, plain lines anywhere else."""

import os
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import cache
from operator import length_hint
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 15


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@cache
def note_once(message: str) -> None:
    say(f"note: {message}")


def silence() -> None:
    """For a rank whose every line the first rank prints too. A crash still shows its traceback."""
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    sys.excepthook = lambda _, error, __: traceback.print_exception(error, file=sys.__stderr__)


def track(
    items: Iterable[T], title: str, note: Callable[[], str] = str, total: int | None = None
) -> Iterator[T]:
    """Yields the items while showing the count, the time left and whatever `note` returns."""
    total = total or length_hint(items)
    bar = Progress(
        TextColumn(title, markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        refresh_per_second=2,
        transient=True,
    )
    task = bar.add_task("", total=total)
    first_done = last_line = time.monotonic()
    with bar:
        for done, item in enumerate(items, 1):
            yield item
            now = time.monotonic()
            if done == 1:  # The first item pays for warming up, and would spoil the estimate.
                first_done = now
                bar.advance(task)
                continue
            left = round((now - first_done) / (done - 1) * (total - done))
            status = f"{timedelta(seconds=left)} left  {note()}".rstrip()
            bar.update(task, completed=done, description=status)
            if bar.disable and now - last_line >= SECONDS_BETWEEN_LINES:
                say(f"{title} {done}/{total}  {status}")
                last_line = now

"""Progress on standard error: a bar on a terminal, plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 15


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track(items: Sequence[T], title: str, note: Callable[[], str] = str) -> Iterator[T]:
    """Yields the items while showing the count, the time left and whatever `note` returns."""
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
    task = bar.add_task("", total=len(items))
    first_done = last_line = time.monotonic()
    with bar:
        for done, item in enumerate(items, 1):
            yield item
            now = time.monotonic()
            if done == 1:  # The first item pays for warming up, and would spoil the estimate.
                first_done = now
                bar.advance(task)
                continue
            left = round((now - first_done) / (done - 1) * (len(items) - done))
            status = f"{timedelta(seconds=left)} left  {note()}".rstrip()
            bar.update(task, completed=done, description=status)
            if bar.disable and now - last_line >= SECONDS_BETWEEN_LINES:
                say(f"{title} {done}/{len(items)}  {status}")
                last_line = now

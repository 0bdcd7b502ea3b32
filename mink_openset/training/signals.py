"""Letting a step end, and be saved, before a signal ends the process."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mink_openset import ranks


@contextmanager
def deferred_signals() -> Iterator[Callable[[], int]]:
    """Gives a function that tells which signal any rank has had, or 0. A second Ctrl-C acts at
    once; a second SIGTERM does not, because a scheduler and `torchrun` each send one."""
    received = [0]

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: max(ranks.gather(received[-1]))
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

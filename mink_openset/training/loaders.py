"""Crops that are made ahead of their step, so that a GPU does not wait for them."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from mink_openset.data.scene import Scene


class Loaders:
    """Threads suffice, since the work on points lets go of Python's lock. With none, a step's crops
    are made when it asks."""

    def __init__(self, make: Callable[[int], list[Scene]], threads: int, steps: int) -> None:
        self._make, self._threads, self._steps = make, threads, steps
        self._pool, self._ahead = ThreadPoolExecutor(threads or 1), dict[int, Future[list[Scene]]]()

    def take(self, step: int) -> list[Scene]:
        if not self._threads:
            return self._make(step)
        for coming in range(step, max(min(step + self._threads, self._steps - 1), step) + 1):
            if coming not in self._ahead:
                self._ahead[coming] = self._pool.submit(self._make, coming)
        return self._ahead.pop(step).result()

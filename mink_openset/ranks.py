"""Several processes under `torchrun`. With one process, all of this does the obvious thing.

Every rank runs the same code on the same values, so all reach each exchange, or fail, together.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import torch
from torch import distributed as dist

from mink_openset.errors import InputError
from mink_openset.progress import silence

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

PATIENCE = timedelta(hours=6)  # for a rank that is busy with a far larger scan than the others

_alone = False


def join() -> None:
    """Meets the other ranks, if `torchrun` started this process. Only the first one prints."""
    if not (dist.is_available() and dist.is_torchelastic_launched()):
        return
    if gpus := torch.cuda.device_count():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    dist.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo", timeout=PATIENCE)
    if rank():
        silence()


def count() -> int:
    together = dist.is_available() and dist.is_initialized() and not _alone
    return dist.get_world_size() if together else 1


def rank() -> int:
    return dist.get_rank() if count() > 1 else 0


def gather(value: T) -> list[T]:
    """Each rank's value."""
    values = [value] * count()
    if count() > 1:
        dist.all_gather_object(values, value)
    return values


def share_out(job: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map`, with each job done by one rank. All get every result in order, or the first error."""
    for start in range(0, len(items), count()):
        turn = items[start : start + count()]
        outcome: Any = None
        try:
            outcome = job(turn[rank()]) if rank() < len(turn) else None
        except InputError as error:
            outcome = _Failure(error)
        for result in gather(outcome)[: len(turn)]:
            if isinstance(result, _Failure):
                raise result.error
            yield result


def once(function: Callable[P, R]) -> Callable[P, R]:
    """Only the first rank runs the function. All get its result, or its error. Inside it, there
    is one rank, so it may call others of its kind."""

    def alone(*arguments: P.args, **options: P.kwargs) -> R:
        global _alone
        before, _alone = _alone, True
        try:
            return function(*arguments, **options)
        finally:
            _alone = before

    @wraps(function)
    def shared(*arguments: P.args, **options: P.kwargs) -> R:
        return next(share_out(lambda _: alone(*arguments, **options), [None]))

    return shared


class _Failure:
    def __init__(self, error: InputError) -> None:
        self.error = error

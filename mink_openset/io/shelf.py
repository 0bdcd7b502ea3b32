"""A scan that is decoded once and gone through several times."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from mink_openset.io.cloud import PointCloud
from mink_openset.spool import Spool


class Shelf:
    """Its parts lie in a temporary file, unless there is only one."""

    def __init__(self, clouds: Iterable[PointCloud]) -> None:
        clouds = iter(clouds)
        first, second = next(clouds), next(clouds, None)
        self.source, self.sizes = first.source, [len(first)]
        self._parts: list[Callable[[], PointCloud]] = [lambda only=first: only]  # type: ignore[misc]
        if second is not None:
            spool = Spool(shared=getattr(first.extras, "header", first.extras))
            self._parts = [spool.put(first)]
            for cloud in chain([second], clouds):
                self._parts.append(spool.put(cloud))
                self.sizes.append(len(cloud))

    def __iter__(self) -> Iterator[PointCloud]:
        return (part() for part in self._parts)

    @property
    def points(self) -> int:
        return sum(self.sizes)

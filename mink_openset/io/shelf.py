"""A scan that is decoded once and gone through several times."""

from collections.abc import Iterable, Iterator

from mink_openset.io.cloud import PointCloud
from mink_openset.spool import Spool

MEGABYTES = 800  # in memory: some twenty million points of a LAS


class Shelf:
    def __init__(self, clouds: Iterable[PointCloud]) -> None:
        clouds = iter(clouds)
        first = next(clouds)
        spool = Spool(MEGABYTES, shared=getattr(first.extras, "header", first.extras))
        # Most scans have one part, which the spool would copy just to weigh it.
        self.source, self.sizes, self._parts = first.source, [len(first)], [lambda: first]
        for cloud in clouds:
            self._parts.append(spool.put(cloud))
            self.sizes.append(len(cloud))

    def __iter__(self) -> Iterator[PointCloud]:
        return (part() for part in self._parts)

    @property
    def points(self) -> int:
        return sum(self.sizes)

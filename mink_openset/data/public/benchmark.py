"""What a public benchmark's layout must tell: where its scans are, and how to read one."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from glob import glob
from pathlib import Path
from typing import Any, ClassVar
from zipfile import ZipFile

import numpy as np

from mink_openset.documents import find_yaml, read_yaml
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud


@dataclass(frozen=True)
class Scan:
    """Attributes:
    name: unique in its benchmark.
    part: the area, sequence or official split that it is in.
    place: the same for all scans of one place.
    files: all that it is read from, under the benchmark's folder.
    """

    name: str
    part: str
    place: str
    files: list[str]


Labels = Iterable[tuple[Scan, np.ndarray]]


class Benchmark(ABC):
    """Attributes:
    name: also that of its card.
    tops: globs for the folders that its own folder holds.
    parts: the official number of scans in each, and `hidden` those whose labels a server keeps.
    copied: whether preparing it writes its scenes as arrays, or only lists them.
    """

    name: ClassVar[str]
    tops: ClassVar[tuple[str, ...]]
    parts: ClassVar[dict[str, int]]
    hidden: ClassVar[tuple[str, ...]] = ()
    copied: ClassVar[bool] = False

    @abstractmethod
    def scans(self, root: Path) -> list[Scan]: ...

    @abstractmethod
    def read(self, root: Path, scan: Scan) -> PointCloud:
        """With the card's codes in `label`, and objects' numbers in `instance`, if it has them."""

    def submit(self, archive: ZipFile, labels: Labels, pretrained: bool) -> None:
        """Writes each scan's predicted codes as the test server takes them, if it has one."""
        raise NotImplementedError

    def part_named(self, entry: str) -> str:
        """The official spelling of a split's entry, if that is a part."""
        return next((part for part in self.parts if part.lower() == entry.lower()), entry)

    @cached_property
    def classes(self) -> dict[str, list[int]]:
        """The card's, in the official order, and then the ignored ones."""
        card = read_yaml(find_yaml(self.name, "datasets"))
        return {
            name: np.ravel(c).tolist()
            for name, c in (card["known"] | card.get("ignored", {})).items()
        }

    def survey(self, folder: Path) -> tuple[Path, list[Scan]]:
        """The benchmark's own folder, and its scans. `folder` may be that, the one that the
        download was unpacked in, or one of the `tops`."""
        for depth in ("", "*/", "*/*/"):
            found = (listed(folder, f"{depth}{top}/") for top in self.tops)
            roots = sorted({(folder / path).parent for paths in found for path in paths})
            if len(roots) > 1:
                raise InputError(f"{folder}: holds both {roots[0]} and {roots[1]}; name one")
            if roots:
                return roots[0], self.scans(roots[0])
        if any(fnmatchcase(folder.name, top) for top in self.tops):
            scans = self.scans(folder.parent)
            return folder.parent, [s for s in scans if Path(s.files[0]).parts[0] == folder.name]
        raise InputError(
            f"{folder}: holds no {' or '.join(self.tops)} folder of {self.name}; "
            "name the folder that the download unpacks to"
        )


def listed(root: Path, pattern: str) -> list[str]:
    """Unlike Path.glob, this follows links and skips hidden files, such as those of macOS."""
    return sorted(Path(name).as_posix() for name in glob(pattern, root_dir=root))  # noqa: PTH207


def read_json(path: Path, take: Callable[[Any], Any], **options: Any) -> Any:
    """What `take` makes of the file's values."""
    try:
        return take(json.loads(path.read_text("utf-8"), **options))
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}: {error.msg}"
    except (ValueError, LookupError, TypeError) as error:
        cause = f"{type(error).__name__}: {error}"
    raise InputError(f"{path}: is damaged ({cause}); download it again")


def read_labels(path: Path, kind: str, cloud: PointCloud) -> np.ndarray:
    """A file of one raw number for each of the cloud's points."""
    if (count := path.stat().st_size / np.dtype(kind).itemsize) != len(cloud):
        raise InputError(
            f"{path}: has {count:,.10g} labels for the {len(cloud):,} points of "
            f"{Path(cloud.source).name}; one is truncated or misplaced, so copy both again"
        )
    return np.fromfile(path, kind)

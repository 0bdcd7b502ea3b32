"""Scenes that are one object each."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path

from mink_openset.data.source import Source
from mink_openset.io import meshes
from mink_openset.io.cloud import PointCloud

SPLIT_FOLDERS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_FOLDERS |= dict.fromkeys(["val", "valid", "validation"], "val")


class Collection(Source):
    """An object whose class the card lacks is skipped, or with `must_be_listed`, an error."""

    must_be_listed = False

    @abstractmethod
    def kinds(self, name: str) -> tuple[str, ...]:
        """The names that an object's class goes by, the most particular first."""

    def place(self, name: str) -> str:
        return "all"


class Folders(Collection):
    """A folder of clouds or meshes for each class. A split lists globs."""

    must_be_listed = True

    def find(self, entry: str) -> list[str]:
        return list(map(str, self.matching(entry, meshes.OBJECTS)))

    def kinds(self, name: str) -> tuple[str, ...]:
        return (class_folder(Path(self.title(name))) or self.root.name,)

    def read(self, name: str) -> Iterator[PointCloud]:
        return meshes.object_chunks(Path(name))


def class_folder(file: Path) -> str | None:
    """The first on its way from the data's folder that is not named for a split. If all are, one
    that is called `train` is taken for a class."""
    folders = file.parts[:-1]
    named = [name for name in folders if name.lower() not in SPLIT_FOLDERS]
    return next(iter(named or [name for name in folders if name.lower() == "train"]), None)


def split_folder(file: Path) -> str:
    """The split that the last such folder on its way is named for. Any other file trains."""
    named = filter(None, (SPLIT_FOLDERS.get(name.lower()) for name in file.parts[-2::-1]))
    return next(named, "train")

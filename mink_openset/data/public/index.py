"""A prepared benchmark's `index.json`, and the journal that leads up to it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel, TypeAdapter, ValidationError

from mink_openset.data.public.benchmark import Scan
from mink_openset.errors import InputError
from mink_openset.files import check_version, replacing

INDEX, JOURNAL = "index.json", "unfinished.jsonl"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checked(Scan):
    """`counts` has its points of each code, and `stamp` changes if its source's files do."""

    points: int
    counts: dict[int, int]
    stamp: str


class _Versioned(BaseModel):
    format_version: int


class Index(_Versioned):
    """The scans' files are under `source`, or if there is none, beside the index."""

    benchmark: str
    source: Path | None
    scans: list[Checked]
    damaged: list[str]

    @classmethod
    def read(cls, folder: Path, benchmark: str) -> Self:
        text = (path := folder / INDEX).read_bytes()
        try:
            check_version(path, _Versioned.model_validate_json(text).format_version, FORMAT_VERSION)
            index = cls.model_validate_json(text)
        except ValidationError as error:
            raise InputError(f"{path}: is damaged; prepare the data into a new folder") from error
        if index.benchmark != benchmark:
            raise InputError(f"{folder}: holds {index.benchmark}, not {benchmark}; name another")
        return index

    def write(self, folder: Path) -> None:
        with replacing(folder / INDEX) as stream:
            stream.write(self.model_dump_json().encode())


_LINE = TypeAdapter(Checked)


def journal_line(scan: Checked) -> bytes:
    """It begins with the line break, so that a line cut short spoils no other."""
    return b"\n" + _LINE.dump_json(scan)


def read_journal(folder: Path, benchmark: str) -> list[Checked]:
    """Its first line is the benchmark's name."""
    scans, (first, *lines) = [], (folder / JOURNAL).read_bytes().split(b"\n")
    if first not in (b"", benchmark.encode()):
        raise InputError(f"{folder}: holds the start of another benchmark; name another")
    for line in lines:
        with suppress(ValidationError):
            scans.append(_LINE.validate_json(line))
    return scans

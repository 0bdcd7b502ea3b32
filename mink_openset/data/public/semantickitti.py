"""SemanticKITTI (Behley et al., ICCV 2019)."""

from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import ClassVar
from zipfile import ZipFile

from mink_openset import io
from mink_openset.data.public.benchmark import Benchmark, Labels, Scan, listed, read_labels
from mink_openset.io.cloud import PointCloud

LABELLED = 4541, 1101, 4661, 801, 271, 2761, 1101, 1101, 4071, 1591, 1201
TEST = 921, 1061, 3281, 631, 1901, 1731, 491, 1801, 4981, 831, 2721


class SemanticKitti(Benchmark):
    """`sequences/NN/velodyne/*.bin` beside `labels/*.label`."""

    name, tops = "semantickitti", ("sequences",)
    parts: ClassVar = {f"{number:02}": scans for number, scans in enumerate(LABELLED + TEST)}
    hidden = tuple(parts)[len(LABELLED) :]

    def scans(self, root: Path) -> list[Scan]:
        labelled, found = set(listed(root, "sequences/*/labels/*.label")), []
        for name in listed(root, "sequences/*/velodyne/*.[bB][iI][nN]"):
            sequence, labels = name.split("/")[1], labels_of(Path(name)).as_posix()
            found.append(Scan(name, sequence, sequence, [name, *labelled & {labels}]))
        return found

    def read(self, root: Path, scan: Scan) -> PointCloud:
        return read_sweep(root / scan.files[0])

    def part_named(self, entry: str) -> str:
        return entry.zfill(2) if entry.isdecimal() else entry  # People leave out the zero.

    def submit(self, archive: ZipFile, labels: Labels, pretrained: bool) -> None:
        for scan, codes in labels:
            path = PurePosixPath("sequences", scan.part, "predictions", Path(scan.name).stem)
            for folder in path.parents[2::-1]:  # The server looks for each one's own entry.
                if f"{folder}/" not in archive.NameToInfo:
                    archive.mkdir(str(folder), 0o755)
            archive.writestr(f"{path}.label", codes.astype("<u4").tobytes())


def labels_of(sweep: Path) -> Path:
    return sweep.parent.parent / "labels" / f"{sweep.stem}.label"


def read_sweep(path: Path) -> PointCloud:
    """With its labels, if they are there. Their high bits hold the instance."""
    cloud = io.read(path)
    with suppress(FileNotFoundError):
        words = read_labels(labels_of(path.absolute()), "<u4", cloud).view("<u2")
        return cloud.with_fields({"label": words[::2], "instance": words[1::2]})
    return cloud

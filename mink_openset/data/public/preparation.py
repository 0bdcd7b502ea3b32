"""From a benchmark's download to a folder that training reads."""

import hashlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import numba
import numpy as np

from mink_openset.data.public import arrays, index
from mink_openset.data.public.benchmark import Benchmark, Scan
from mink_openset.data.public.index import INDEX, JOURNAL, Checked, Index
from mink_openset.errors import InputError
from mink_openset.files import PARTIAL, writing
from mink_openset.io.cloud import PointCloud
from mink_openset.progress import track


def prepare(benchmark: Benchmark, source: Path, folder: Path) -> Index:
    """Reads each scan that is new or has changed. A damaged one is left out, and named."""
    if not source.is_dir():
        raise InputError(f"{source}: no such folder; name the one that the download unpacks to")
    root, scans = benchmark.survey(source.resolve())
    if not scans:
        raise InputError(f"{root}: holds no scan of {benchmark.name}; unpack the download there")
    if folder.resolve().is_relative_to(source.resolve()):
        raise InputError(
            f"{folder}: is inside the download, which is never written to; name another"
        )
    earlier = _earlier(benchmark, folder)

    def settle(scan: Scan) -> Checked | str:
        try:
            stamp, done = _stamp(root, scan), earlier.get(scan.name)
            if done and done.stamp == stamp:
                return replace(done, part=scan.part)
            cloud = benchmark.read(root, scan)
            counts = _check(cloud, benchmark)
        except InputError as error:
            return str(error)
        except OSError as error:
            return f"{error.filename}: {error.strerror}; check the file and its permissions"
        files = arrays.write(cloud, folder, scan.name) if benchmark.copied else scan.files
        return Checked(scan.name, scan.part, scan.place, files, len(cloud), counts, stamp)

    # A prepared scene outlives its source, so that a download can be prepared a part at a time.
    gone = earlier.keys() - {scan.name for scan in scans} if benchmark.copied else set()
    found, damaged = [earlier[name] for name in sorted(gone)], []
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with (
            (folder / JOURNAL).open("ab", buffering=0) as journal,
            ThreadPool(numba.config.NUMBA_NUM_THREADS) as pool,
        ):
            journal.write(b"" if journal.tell() else benchmark.name.encode())
            for outcome in track(pool.imap_unordered(settle, scans), "preparing", total=len(scans)):
                if isinstance(outcome, str):
                    damaged.append(outcome)
                else:
                    found.append(outcome)
                    journal.write(index.journal_line(outcome))
    result = Index(
        format_version=index.FORMAT_VERSION,
        benchmark=benchmark.name,
        source=None if benchmark.copied else root,
        scans=sorted(found, key=lambda scan: (scan.place, scan.files)),
        damaged=sorted(set(damaged)),
    )
    result.write(folder)
    (folder / JOURNAL).unlink()
    return result


def _earlier(benchmark: Benchmark, folder: Path) -> dict[str, Checked]:
    """The scans that the folder holds already."""
    finished, begun = (folder / INDEX).is_file(), (folder / JOURNAL).is_file()
    if folder.is_file() or (not (finished or begun) and any(folder.glob("[!.]*"))):
        raise InputError(f"{folder}: is in use for something else; name an empty folder")
    for leftover in folder.glob(PARTIAL):
        leftover.unlink()
    scans = Index.read(folder, benchmark.name).scans if finished else []
    scans += index.read_journal(folder, benchmark.name) if begun else []
    return {scan.name: scan for scan in scans if not benchmark.copied or _whole(folder, scan)}


def _whole(folder: Path, scan: Checked) -> bool:
    with suppress(InputError, OSError):
        return len(arrays.read([folder / name for name in scan.files])) == scan.points
    return False


def _stamp(root: Path, scan: Scan) -> str:
    states = [
        (name, s.st_size, s.st_mtime_ns) for name in scan.files if (s := (root / name).stat())
    ]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:16]


def _check(cloud: PointCloud, benchmark: Benchmark) -> dict[int, int]:
    """The points of each code."""
    for axis in cloud.axes():
        if not (finite := np.isfinite(axis)).all():
            point = finite.argmin() + 1
            raise InputError(f"{cloud.source}: point {point:,} has no position; download it again")
    if (labels := cloud.fields.get("label")) is None:
        return {}
    listed = {code for codes in benchmark.classes.values() for code in codes}
    starts = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]])  # Labels come in long runs.
    codes, runs = np.unique(labels[starts], return_inverse=True)
    if unlisted := set(codes.tolist()) - listed:
        raise InputError(
            f"{cloud.source}: label code {min(unlisted)} is none of {benchmark.name}'s; "
            "download its labels again"
        )
    counts = np.bincount(runs, np.diff(starts, append=len(labels))).astype(int)
    return dict(zip(codes.tolist(), counts.tolist(), strict=True))


def summary(benchmark: Benchmark, prepared: Index) -> dict[str, Any]:
    """`missing` and `unlabelled` count scans in each part, against what the benchmark has."""
    scans, counts = prepared.scans, Counter[int]()
    for scan in scans:
        counts.update(scan.counts)
    parts = Counter(scan.part for scan in scans)
    return {
        "points": sum(scan.points for scan in scans),
        "scenes": len(scans),
        "classes": {name: sum(counts[c] for c in own) for name, own in benchmark.classes.items()},
        "parts": dict(sorted(parts.items())),
        "missing": dict(Counter(benchmark.parts) - parts),
        "unlabelled": dict(
            Counter(
                scan.part for scan in scans if not (scan.counts or scan.part in benchmark.hidden)
            )
        ),
        "damaged": prepared.damaged,
    }

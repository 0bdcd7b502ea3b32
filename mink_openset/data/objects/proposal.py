"""A card for a folder of objects, with a folder in it for each class."""

from collections import defaultdict
from glob import escape
from pathlib import Path
from typing import Any

from mink_openset import io
from mink_openset.data.card import spelling_among
from mink_openset.data.objects.collection import class_folder, split_folder
from mink_openset.data.objects.wholes import whole_scene
from mink_openset.data.source import outside_runs
from mink_openset.errors import InputError
from mink_openset.io import meshes
from mink_openset.io.shelf import Shelf
from mink_openset.io.summary import Summary
from mink_openset.progress import say, track

EVERY = 5  # One object in that many is for validation.

Classes = dict[str, list[Path]]


def by_class(folder: Path) -> Classes:
    """The files of each, from the folder."""
    classes: Classes = defaultdict(list)
    for path in outside_runs(folder, meshes.OBJECTS):
        name = class_folder(file := path.relative_to(folder))
        if name and name != "__MACOSX":
            classes[spelling_among(classes, name) or name].append(file)
    return classes


def holds_objects(folder: Path) -> bool:
    """Whether it has several folders, and no first file of one has labels that differ."""
    firsts = [folder / files[0] for files in by_class(folder).values()]
    return len(firsts) > 1 and not any(map(_is_labelled, firsts + io.find_scans(folder, "*")[:1]))


def _is_labelled(path: Path) -> bool:
    try:
        summary = Summary.starting(first := next(meshes.object_chunks(path)))
    except InputError:
        return False
    summary.add(first)
    return len(summary.labels) > 1


def propose_card(folder: Path) -> dict[str, Any]:
    """Folders named for the splits are kept to. A class with none for validation gives every fifth
    object to that."""
    splits: dict[str, list[str]] = {"train": [], "val": [], "test": []}
    classes = _readable(folder)
    for files in classes.values():
        parts = [split_folder(file) for file in files]
        training = [number for number, part in enumerate(parts) if part == "train"]
        for number in training[:0:-EVERY] * ("val" not in parts):
            parts[number] = "val"
        for file, part in zip(files, parts, strict=True):
            splits[part].append(escape(file.as_posix()))
    if not (splits["train"] and splits["val"]):
        raise InputError(f"{folder}: needs a folder for each class, with two objects or more in it")
    splits = {name: files for name, files in splits.items() if files}
    return {"layout": "folders", "known": list(classes), "unknown": [], "splits": splits}


def _readable(folder: Path) -> Classes:
    """A copy of a training object would flatter the model in validation."""
    files = [(name, file) for name, own in by_class(folder).items() for file in own]
    classes: Classes = defaultdict(list)
    seen: dict[bytes, Path] = {}
    for name, file in track(files, "reading"):
        try:
            likeness = whole_scene(Shelf(meshes.object_chunks(folder / file)), (), 32).xyz.tobytes()
        except InputError as error:
            say(f"note: left out {error}")
            continue
        if seen.setdefault(likeness, file) == file:
            classes[name].append(file)
        else:
            say(f"note: left out {folder / file}: is a copy of {folder / seen[likeness]}")
    return classes

"""A card for a folder of objects, with a folder in it for each class."""

from collections import defaultdict
from glob import escape
from pathlib import Path
from typing import Any

from mink_openset import io
from mink_openset.data.card import Card, spelling_among
from mink_openset.data.folders import scans_in, some
from mink_openset.data.objects.collection import class_folder, split_folder
from mink_openset.data.objects.wholes import whole_scene
from mink_openset.errors import InputError
from mink_openset.io import meshes
from mink_openset.io.shelf import Shelf
from mink_openset.io.summary import Summary
from mink_openset.progress import say, track

EVERY = 5  # One object in that many is for validation.

Classes = dict[str, list[Path]]


def by_class(folder: Path) -> Classes:
    """The files of each, from the folder. With no folder for a class in it, it is one itself."""
    files = [path.relative_to(folder) for path in scans_in(folder, meshes.OBJECTS)]
    classes: Classes = defaultdict(list)
    named = [(name, file) for file in files if (name := class_folder(file))]
    for name, file in named or [(folder.resolve().name, file) for file in files]:
        classes[spelling_among(classes, name) or name].append(file)
    return classes


def holds_objects(folder: Path) -> bool:
    """Whether it has meshes or several folders, and no first file of one has labels that differ."""
    firsts = [folder / files[0] for files in by_class(folder).values()]
    likely = len(firsts) > 1 or any(first.suffix.lower() in io.MESHES for first in firsts)
    return likely and not any(map(_is_labelled, firsts + io.find_scans(folder, "*")[:1]))


def _is_labelled(path: Path) -> bool:
    try:
        summary = Summary.starting(first := next(meshes.object_chunks(path)))
    except InputError:
        return False
    summary.add(first)
    return len(summary.labels) > 1


def propose_card(folder: Path, classes: Classes) -> dict[str, Any]:
    """Folders named for the splits are kept to. A class with none for validation gives every fifth
    object to that, and one with none for training is unknown."""
    splits: dict[str, list[str]] = {"train": [], "val": [], "test": []}
    kinds: dict[str, list[str]] = {"known": [], "unknown": []}
    for name, files in readable(folder, classes).items():
        parts = [split_folder(file) for file in files]
        training = [number for number, part in enumerate(parts) if part == "train"]
        kinds["known" if training else "unknown"].append(name)
        for number in training[:0:-EVERY] * ("val" not in parts):
            parts[number] = "val"
        for file, part in zip(files, parts, strict=True):
            splits[part].append(escape(file.as_posix()))
    if not (splits["train"] and splits["val"]):
        raise InputError(f"{folder}: needs a folder for each class, with two objects or more in it")
    return {"layout": "folders", **kinds, "splits": {k: own for k, own in splits.items() if own}}


def with_added(card: Card, folder: Path) -> Card:
    """A folder's card, with the classes that have been put there since it was written."""
    added = {name: own for name, own in by_class(folder).items() if not card.class_of([name])}
    if card.layout != "folders" or not added:
        return card
    more, values = propose_card(folder, added), card.model_dump()
    splits = {k: own + more["splits"].get(k, []) for k, own in values["splits"].items()}
    kinds = {kind: [*values[kind], *more[kind]] for kind in ("known", "unknown")}
    return Card.parse(values | kinds | {"splits": more["splits"] | splits}, folder)


def judging(card: Card, folder: Path, split: str) -> Card:
    """The card for a folder of other objects. They are all in that split, unless a folder is named
    for it, and the classes that the card lacks are unknown."""
    classes = readable(folder, by_class(folder))
    files = [file for own in classes.values() for file in own]
    files = [file for file in files if split_folder(file) == split] or files
    if not files:
        raise InputError(f"{folder}: holds no {', '.join(meshes.OBJECTS)} file; check --data")
    say(f"note: {folder} is not the card's data, so {len(files):,} of its objects are judged")
    unknown = [*card.unknown, *(name for name in classes if not card.class_of([name]))]
    splits = {split: [escape(file.as_posix()) for file in files]}
    return Card.parse(card.model_dump() | {"unknown": unknown, "splits": splits}, folder)


def readable(folder: Path, listed: Classes) -> Classes:
    """Without damaged files, or copies, which would flatter the model in validation."""
    files = [(name, file) for name, own in listed.items() for file in own]
    loose = [p for p in scans_in(folder, meshes.OBJECTS) if not class_folder(p.relative_to(folder))]
    if loose and any(class_folder(file) for _, file in files):
        say(f"note: left out {some(loose)}: in no class's folder")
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

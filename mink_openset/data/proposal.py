"""A card and a recipe for a folder of labelled scans, or of objects."""

import statistics
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from mink_openset import io
from mink_openset.data import asprs
from mink_openset.data.folders import scans_in
from mink_openset.data.holdout import split_by_place
from mink_openset.data.inspection import OPTIONAL_FEATURES, Inspection, common_features, voxel_size
from mink_openset.data.objects.proposal import by_class, holds_objects, propose_card
from mink_openset.data.settings import DataSettings
from mink_openset.documents import find_yaml, read_yaml
from mink_openset.errors import InputError
from mink_openset.files import replacing
from mink_openset.io.cloud import plain_name
from mink_openset.progress import say, track

CARD, RECIPE = "card.yaml", "recipe.yaml"
FEWEST_POINTS = 50  # to learn a class from
STEPS = 3000


@dataclass(frozen=True)
class Proposal:
    folder: Path
    card: dict[str, Any]
    recipe: dict[str, Any]
    counts: Counter[int]  # points of each code

    @classmethod
    def of(cls, folder: Path, objects: bool = False) -> "Proposal":
        """With `objects`, each file is one even if its points have labels."""
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder; check the path")
        for path in (folder / CARD, folder / RECIPE):
            if path.exists():
                raise InputError(f"{path}: exists, and is never overwritten; edit it, or move it")
        if objects or holds_objects(folder):
            card = propose_card(folder, by_class(folder))
            if len(card["known"]) < 2:
                raise InputError(
                    f"{folder}: has one class, '{card['known'][0]}'; training needs two, so pass "
                    "the folder that has a folder for each"
                )
            return cls(
                folder, card, _object_recipe(folder, len(card["splits"]["train"])), Counter()
            )
        scans = _inspect(folder)
        field, counts = scans[0].label_field, sum((scan.labels for scan in scans), Counter[int]())
        known, ignored = _classes(counts, plain_name(field) == "classification")
        if len(known) < 2:
            found = ", ".join(f"{count:,} of code {code}" for code, count in sorted(counts.items()))
            raise InputError(f"{folder}: has {found} in '{field}'; training needs two classes")

        scans = _usable(scans, list(known.values()))
        splits = split_by_place(scans, list(known.values()), folder)
        card = {"label_field": field, "known": known, "unknown": {}, "ignored": ignored}
        recipe = {"name": folder.resolve().name, **_recipe(scans)}
        counts = sum((scan.labels for scan in scans), Counter[int]())
        return cls(folder, card | {"splits": splits}, recipe, counts)

    def write(self) -> None:
        for name, values in (CARD, self.card), (RECIPE, self.recipe):
            text = yaml.safe_dump(values, allow_unicode=True, sort_keys=False)
            with replacing(self.folder / name) as stream:
                stream.write(text.replace(": {}\n", ":\n").encode())  # Ready for lines below it.


def _object_recipe(folder: Path, objects: int) -> dict[str, Any]:
    recipe = {"name": folder.resolve().name, **read_yaml(find_yaml("shapes", "configs"))}
    recipe["data"] |= {"card": CARD, "root": "."}
    recipe["train"]["steps"] = max(recipe["train"]["steps"], objects // 4)  # four passes
    return recipe


def _recipe(scans: list[Inspection]) -> dict[str, Any]:
    """The defaults, or for scans from above the shipped recipe, fitted to these scans."""
    recipe: dict[str, Any] = {"data": {}, "train": {"steps": STEPS}}
    sensor = statistics.mode(scan.sensor for scan in scans)
    if sensor == "aerial":
        recipe = read_yaml(find_yaml("airborne", "configs"))
    features = recipe["data"].get("features", DataSettings.model_fields["features"].default)
    features = [name for name in features if name not in OPTIONAL_FEATURES] + common_features(scans)
    own = {
        "card": CARD,
        "root": ".",
        "sensor": sensor,
        "voxel_size": voxel_size(scans),
        "features": features,
    }
    return recipe | {"data": own | recipe["data"] | own}


def _inspect(folder: Path) -> list[Inspection]:
    scans, failures = [], []
    for path in track(scans_in(folder), "reading"):
        try:
            scans.append(Inspection.of(path))
        except InputError as error:
            failures.append(error)
    if not scans:
        raise (
            failures[0]
            if failures
            else InputError(
                f"{folder}: holds no {', '.join(io.FORMATS)} file, and no folders of objects"
            )
        )
    for failure in failures:
        say(f"note: left out {failure}")
    for scan in scans:
        if plain_name(scan.label_field) != plain_name(scans[0].label_field):
            raise InputError(
                f"{scan.path}: has its labels in '{scan.label_field}', and {scans[0].path.name} in "
                f"'{scans[0].label_field}'; give the field one name"
            )
    return scans


def _usable(scans: list[Inspection], known: list[int]) -> list[Inspection]:
    """A copy of a training scan would flatter the model in validation."""
    distinct: dict[object, Inspection] = {}
    for scan in scans:
        likeness = frozenset(scan.labels.items()), scan.places[:, :9].round(2).tobytes()
        if not any(scan.labels[code] for code in known):
            say(f"note: left out {scan.path}: none of its points has a class")
        elif (first := distinct.setdefault(likeness, scan)) is not scan:
            say(f"note: left out {scan.path}: is a copy of {first.path}")
    return list(distinct.values())


def _classes(counts: Counter[int], standard: bool) -> tuple[dict[str, int], dict[str, int]]:
    """The known and the ignored ones. Outside LAS, a negative code or 255 stands for no label."""
    names = asprs.NAMES | asprs.IGNORED_NAMES if standard else {}
    known: dict[str, int] = {}
    ignored: dict[str, int] = {}
    for code, count in sorted(counts.items()):
        void = code in asprs.IGNORED_NAMES if standard else code == 255
        kind = ignored if void or code < 0 or count < FEWEST_POINTS else known
        kind[names.get(code, f"class {code}")] = code
    return known, ignored

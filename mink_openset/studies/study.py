"""A study's file: which runs it asks for."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt

from mink_openset.config import Config, load_recipe
from mink_openset.documents import find_yaml, flatten, read_yaml
from mink_openset.errors import InputError
from mink_openset.settings import Settings, Words


class VariantSettings(Settings):
    set: dict[str, Any] = {}
    scores: Words[str] = []


class StudySettings(Settings):
    recipe: str
    seeds: Words[NonNegativeInt] = Field([0, 1, 2], min_length=1)
    set: dict[str, Any] = {}
    folds: dict[str, dict[str, Any]] = {}
    variants: dict[str, VariantSettings | None] = Field(min_length=1)


@dataclass(frozen=True)
class Variant:
    """`runs` has the config for each folder under the study's, and `scores` the table's rows."""

    name: str
    runs: dict[Path, Config]
    scores: list[str]


def load_study(study: str, changes: Mapping[str, Any]) -> list[Variant]:
    """Checks every run's settings, so that no mistake waits hours to show. `changes` are for every
    run, but for `seeds`."""
    path, changes = find_yaml(study, "configs/studies"), dict(changes)
    seeds = {"seeds": changes.pop("seeds")} if "seeds" in changes else {}
    settings = StudySettings.parse(read_yaml(path) | seeds, study)
    beside = path.parent / settings.recipe
    recipe = beside if beside.is_file() else settings.recipe

    variants = []
    for name, own in settings.variants.items():
        own, folder = own or VariantSettings(), Path(_folder(name))
        values = flatten(settings.set) | flatten(own.set) | changes
        try:
            runs = {
                folder / f"seed{seed}" / _folder(fold, ""): load_recipe(
                    recipe, values | flatten(part) | {"seed": seed}
                )
                for seed in settings.seeds
                for fold, part in (settings.folds or {"": {}}).items()
            }
            first = next(iter(runs.values()))
            rows = [first.changed({"openset.scorer": s}, ("openset",)) for s in own.scores]
        except InputError as error:
            raise InputError(f"{study}: variant '{name}': {error}") from None
        variants.append(Variant(name, runs, [c.openset.default_scorer for c in rows or [first]]))
    for kind, names in ("variants", settings.variants), ("folds", settings.folds):
        for shared, count in Counter(map(_folder, names)).items():
            if count > 1:
                raise InputError(
                    f"{study}: {count} {kind} would share the folder {shared}; rename one"
                )
    return variants


def _folder(name: str, nameless: str = "unnamed") -> str:
    return "-".join(re.findall(r"\w+(?:\.\d+)?", name.lower())) or nameless

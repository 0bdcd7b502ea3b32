"""A study's file: which runs it asks for."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeInt

from mink_openset.config import Config, load_recipe
from mink_openset.documents import find_yaml, flatten, read_yaml
from mink_openset.errors import InputError
from mink_openset.settings import Settings, Several, Words
from mink_openset.training.lessons import extended


class VariantSettings(Settings):
    set: dict[str, Any] = {}
    scores: Words[str] = []
    bound: Literal["base", "joint"] | None = None


class StudySettings(Settings):
    recipe: str
    seeds: Words[NonNegativeInt] = Field([0, 1, 2], min_length=1)
    set: dict[str, Any] = {}
    cases: dict[str, dict[str, Any]] = {}
    folds: dict[str, dict[str, Any]] = {}
    protocols: dict[str, Several[Several[str]]] = {}
    disjoint: bool = False
    variants: dict[str, VariantSettings | None] = Field(min_length=1)


@dataclass(frozen=True)
class Run:
    """`before` has the runs that it learns from, the base first."""

    path: Path
    config: Config
    before: tuple["Run", ...] = ()


@dataclass(frozen=True)
class Variant:
    """Attributes:
    seeds: for each seed, the run of each fold.
    scores: the table's rows.
    case: in a study that is repeated for several, this one's name.
    protocol, new: in a study of learning, its name and the classes that it learns.
    """

    name: str
    seeds: list[list[Run]]
    scores: list[str]
    case: str = ""
    protocol: str = ""
    new: Sequence[str] = ()

    @property
    def names(self) -> dict[str, str]:
        """The first columns of its rows."""
        names = {"Case": self.case, "Protocol": self.protocol, "Variant": self.name}
        return {column: name for column, name in names.items() if name}


def load_study(study: str, changes: Mapping[str, Any], out: Path = Path()) -> list[Variant]:
    """Checks every run's settings, so that no mistake waits hours to show. `changes` are for every
    run, but for `seeds` and `disjoint`."""
    path, changes = find_yaml(study, "configs/studies"), dict(changes)
    own_keys = {key: changes.pop(key) for key in ("seeds", "disjoint") if key in changes}
    settings = StudySettings.parse(read_yaml(path) | own_keys, study)
    beside = path.parent / settings.recipe
    recipe = beside if beside.is_file() else settings.recipe
    for kind in ("variants", "cases", "folds", "protocols"):
        for shared, count in Counter(map(_folder, getattr(settings, kind))).items():
            if count > 1:
                raise InputError(
                    f"{study}: {count} {kind} would share the folder {shared}; rename one"
                )

    def run(case: str, name: str, own: VariantSettings, protocol: str, seed: int, fold: str) -> Run:
        common, top = (
            flatten(settings.set) | flatten(settings.cases.get(case, {})),
            out / _folder(case, ""),
        )
        ours, steps = flatten(own.set), settings.protocols.get(protocol, [])
        last = changes | flatten(settings.folds.get(fold, {})) | {"seed": seed}
        tail = Path(f"seed{seed}", _folder(fold, ""))
        if not steps or own.bound == "joint":
            config = load_recipe(recipe, common | ours | last)
            return Run(top / _folder(name) / tail, config)
        config, folder = load_recipe(recipe, common | last), top / _folder(protocol)
        later = [*config.data.task.unknown, *chain(*steps)]
        keep = config.data.keep_unknown and not settings.disjoint
        first = config.changed({"data.unknown": later, "data.keep_unknown": keep}, ("data",))
        runs = [Run(folder / "base" / tail, first)]
        for number, classes in enumerate(steps if not own.bound else (), 1):
            base, kept = runs[-1], {"data.keep_unknown": not settings.disjoint}
            learned = extended(base.config, base.path, {name: [] for name in classes}, kept | ours)
            runs.append(Run(folder / _folder(name) / tail / f"step{number}", learned, tuple(runs)))
        return runs[-1]

    variants = []
    repeats = settings.cases or [""], settings.protocols or [""]
    for case, protocol, (name, own) in product(*repeats, settings.variants.items()):
        own, folds = own or VariantSettings(), settings.folds or [""]
        try:
            runs = [
                [run(case, name, own, protocol, s, fold) for fold in folds] for s in settings.seeds
            ]
            first = runs[0][0].config
            rows = [first.changed({"openset.scorer": s}, ("openset",)) for s in own.scores]
        except InputError as error:
            raise InputError(f"{study}: variant '{name}': {error}") from None
        scores = list(dict.fromkeys(config.scorer for config in rows or [first]))
        new = first.data.task.named(chain(*settings.protocols.get(protocol, [])))
        variants.append(Variant(name, runs, scores, case, protocol, new))
    return variants


def _folder(name: str, nameless: str = "unnamed") -> str:
    return "-".join(re.findall(r"\w+(?:\.\d+)?", name.lower())) or nameless

"""The config of a run that adds classes to another's."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mink_openset.config import Config
from mink_openset.data.card import Card
from mink_openset.data.objects.proposal import by_class, propose_card, with_added
from mink_openset.data.proposal import CARD
from mink_openset.data.settings import read_card
from mink_openset.data.split import scenes_in
from mink_openset.discovery import names
from mink_openset.errors import InputError
from mink_openset.incremental.classes import Codes, grown, model_codes, parse, resolved
from mink_openset.inference.evaluation import recorded_root
from mink_openset.inference.store import StoredModel
from mink_openset.metrics.tasks import task_of
from mink_openset.training.locating import located

STEPS = 0.4  # as a share of those of the first training
GENTLY = 0.05  # of the learning rate, for a classifier that sees no old class and rehearses none
NO_LABEL = -1, 0, 255  # where the card does not list them
OWN_KEYS = "base", "classes", "card", "root"
FREE = (
    *("name", "seed", "device", "engine", "precision", "train", "learn", "tiles", "tta"),
    *("data.root", "data.splits", "data.keep_unknown", "data.augment", "openset.scorer"),
    *("openset.false_alarm_rate", "openset.objects", "openset.ups", "openset.uss"),
    "openset.upe.alpha",
)


def extended(base: Config, run: Path, classes: Codes, changes: Mapping[str, Any]) -> Config:
    """A class with no codes takes those that the base's card has for it."""
    card, values = base.data.task, base.plain()
    new = resolved(classes, card)
    for name in new.keys() & card.known.keys():
        raise InputError(f"--classes {name}: the model knows it already; name new classes")
    values["data"] |= {
        "card": grown(card, new),
        "unknown": None,
        "splits": {},
        "keep_unknown": True,
    }
    values["model"]["weights"] = None
    values["learn"] |= {"base": run, "classes": list(new), "card": None, "root": None}
    if not base.learn.classes:
        values["train"]["steps"] = math.ceil(STEPS * base.train.steps)
    config = Config.parse(values, "--classes").changed(changes, FREE)
    usual: dict[str, Any] = {}
    if _forgets(config) and not _forgets(base):
        usual["train.learning_rate"] = GENTLY * base.train.learning_rate
    # USE would see only the new classes. The distance is fitted anew to all that are remembered.
    if "replay" in config.learn.method and base.scorer in ("joined", "upe"):
        usual["openset.scorer"] = "mahalanobis"
    return config.changed({key: usual[key] for key in usual if key not in changes}, FREE)


def _forgets(config: Config) -> bool:
    learn = config.learn
    reminded = "replay" in learn.method or learn.old_labels
    return config.data.card.whole and bool(learn.classes) and not reminded


def lesson(run: Path, typed: Sequence[str], folder: Path | None, changes: dict[str, Any]) -> Config:
    """For `learn`. The folder is like the base's data, or has its own card, or is `discover`'s."""
    if fixed := sorted(changes.keys() & {f"learn.{key}" for key in OWN_KEYS}):
        raise InputError(f"{fixed[0]}: comes from the command's arguments; leave it out of --set")
    base, classes = StoredModel.read(run).config, parse(typed)
    usual: dict[str, Any] = {"name": f"{base.name}-learned", "data.root": recorded_root(run)}
    usual |= {"learn.complete": True, "learn.old_labels": False}
    if base.data.card.whole:
        return _of_objects(base, run, classes, folder, usual | changes)
    theirs, changes = changes.get("data.card"), {k: changes[k] for k in changes if k != "data.card"}
    if folder and (folder / names.FILE).is_file():
        theirs, usual["learn.complete"] = names.card(folder), False
        fresh = [
            name
            for name in theirs.known
            if base.data.task.spelling(name) not in base.data.task.known
        ]
        if not (classes := classes or {name: [] for name in fresh}):
            raise InputError(
                f"{folder / names.FILE}: the model knows all its names already; name others"
            )
    elif folder and (folder / CARD).is_file():
        theirs = theirs or folder / CARD
    if not classes:
        raise InputError("--classes: name the classes to learn, such as --classes pole,trunk")

    if theirs:
        card = _card(theirs, whole=False)
        classes = resolved(classes, card)
        config = extended(
            base,
            run,
            model_codes(base.data.task, classes, card.label_field != names.GROUP),
            usual | changes,
        )
        card = Card.parse(grown(card, classes), "--classes")
    else:
        config = extended(base, run, classes, usual | changes)
        card = config.data.task
    if (root := folder.resolve() if folder else config.data.root) and not root.is_dir():
        raise InputError(f"{root}: no such folder; pass the scans' with --data")
    listed = {code for codes in card.classes.values() for code in codes}
    blank = {"no label": spare} if (spare := [c for c in NO_LABEL if c not in listed]) else {}
    card = card.model_copy(update={"ignored": card.ignored | blank})
    data = config.data.model_copy(update={"card": card, "root": root})
    if not theirs and scenes_in(data, "val"):
        config = config.changed({"data.root": root}, FREE)
    return config.changed(
        {"learn.card": located(data, config).model_dump(), "learn.root": root}, FREE
    )


def _of_objects(
    base: Config, run: Path, classes: Codes, folder: Path | None, changes: dict[str, Any]
) -> Config:
    """Objects need no codes. A folder that is not like the base's data has its own card, and
    unless `classes` are named, all its new ones are learned."""
    ours = base.data.task
    for name in filter(classes.get, classes):
        raise InputError(f"--classes {name}: objects go by their class's name; leave the code out")
    if not folder and ours.layout == "folders" and not all(map(ours.spelling, classes)):
        folder = changes["data.root"] and Path(changes["data.root"])
    if folder and not folder.is_dir():
        raise InputError(f"{folder}: no such folder; pass the objects' with --data")
    if not folder or (
        ours.layout == "objects" and scenes_in(base.data.under(ours, folder), "train")
    ):
        if not classes:
            raise InputError("--classes: name the classes to learn, or pass their folders' --data")
        return extended(base, run, classes, changes | ({"data.root": folder} if folder else {}))

    if (folder / CARD).is_file():
        theirs = with_added(_card(folder / CARD, whole=True), folder)
    else:
        theirs = Card.parse(propose_card(folder, by_class(folder)))
    fresh = [name for name in theirs.known if ours.spelling(name) not in ours.known]
    if not (classes := resolved(classes or {name: [] for name in fresh}, theirs)):
        raise InputError(f"{folder}: the model knows all its classes; add a folder of a new one")
    config = extended(base, run, model_codes(ours, classes, False), changes)
    card = grown(theirs, classes) | {"splits": theirs.splits | config.data.splits}
    return config.changed({"learn.card": card, "learn.root": folder}, FREE)


def _card(source: Any, whole: bool) -> Card:
    card = Card.parse(read_card(source), "data.card")
    if card.whole != whole:
        ours, theirs = task_of(whole).name, task_of(card.whole).name
        raise InputError(f"{source}: is a card for {theirs}, and the model is for {ours}; move it")
    return card

"""The config of a run that adds classes to another's."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from glob import escape
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from mink_openset import io
from mink_openset.config import Config
from mink_openset.data.card import Card
from mink_openset.data.proposal import CARD
from mink_openset.data.settings import DataSettings, read_card
from mink_openset.data.split import Split
from mink_openset.discovery import names
from mink_openset.errors import InputError, suggest
from mink_openset.inference.evaluation import recorded_root
from mink_openset.inference.store import StoredModel
from mink_openset.training.sampler import count_known

STEPS, RATE = 0.3, 0.5  # as shares of those of the first training
NO_LABEL = -1, 0, 255  # where the card does not list them
FIRST_FREE = 64  # LAS leaves the codes from here on to its users.
FREE = (
    *("name", "seed", "device", "engine", "precision", "train", "learn", "tiles", "tta"),
    *("data.root", "data.splits", "data.keep_unknown", "data.augment", "openset.scorer"),
    *("openset.false_alarm_rate", "openset.objects", "openset.ups", "openset.upe.alpha"),
)


Codes = Mapping[str, Sequence[int]]


def extended(base: Config, run: Path, classes: Codes, changes: Mapping[str, Any]) -> Config:
    """A class with no codes takes those that the base's card has for it."""
    card, values = base.data.task, base.plain()
    new = _resolved(classes, card)
    for name in new.keys() & card.known.keys():
        raise InputError(f"--classes {name}: the model knows it already; name new classes")
    values["data"] |= {
        "card": _with(card, new),
        "unknown": None,
        "splits": {},
        "keep_unknown": True,
    }
    values["model"]["weights"] = None
    values["learn"] |= {"base": run, "classes": list(new), "card": None, "root": None}
    if not base.learn.classes:
        values["train"]["steps"] = math.ceil(STEPS * base.train.steps)
        values["train"]["learning_rate"] *= RATE
    return Config.parse(values, "--classes").changed(changes, FREE)


def lesson(run: Path, typed: Sequence[str], folder: Path | None, changes: dict[str, Any]) -> Config:
    """For `learn`. The folder is like the base's data, or has its own card, or is `discover`'s."""
    base, classes, theirs = (
        StoredModel.read(run).config,
        _parse(typed),
        changes.pop("data.card", None),
    )
    usual = {
        "name": f"{base.name}-learned",
        "data.root": recorded_root(run),
        "learn.complete": True,
    }
    if folder and not folder.is_dir():
        raise InputError(f"{folder}: no such folder; check --data")
    if folder and (folder / names.FILE).is_file():
        theirs, usual["learn.complete"] = names.card(folder), False
        classes = classes or {name: [] for name in theirs.known}
    elif folder and (folder / CARD).is_file():
        theirs = theirs or folder / CARD
    if not classes:
        raise InputError("--classes: name the classes to learn, such as --classes pole,trunk")

    if theirs:
        card = Card.parse(read_card(theirs), "data.card")
        classes = _resolved(classes, card)
        config = extended(base, run, _own_codes(base.data.task, classes, card), usual | changes)
        card = Card.parse(_with(card, classes), "--classes")
    else:
        config = extended(base, run, classes, usual | changes)
        card = config.data.task
    root = folder.resolve() if folder else config.data.root
    listed = {code for codes in card.classes.values() for code in codes}
    blank = {"no label": spare} if (spare := [c for c in NO_LABEL if c not in listed]) else {}
    card = card.model_copy(update={"ignored": card.ignored | blank})
    data = config.data.model_copy(update={"card": card, "root": root})
    if not theirs and _scenes(data, "val"):
        config = config.changed({"data.root": root}, FREE)
    return config.changed(
        {"learn.card": _located(data, config).model_dump(), "learn.root": root}, FREE
    )


def _parse(typed: Sequence[str]) -> Codes:
    """Such as `pole, kerb=15+16`."""
    classes = {}
    for item in filter(str.strip, re.split("[,;]", ",".join(typed))):
        name, _, codes = map(str.strip, item.partition("="))
        if not name or not re.fullmatch(r"(-?\d+([ +]+|$))*", codes):
            raise InputError(f"--classes {item}: write NAME, or NAME=CODE with a whole number")
        classes[name] = list(map(int, re.findall(r"-?\d+", codes)))
    return classes


def _resolved(classes: Codes, card: Card) -> Codes:
    """In the card's spelling, and each with codes."""
    found = {}
    for typed, codes in classes.items():
        name = card.spelling(typed) or typed
        found[name] = codes or card.classes.get(name, [])
        if not found[name]:
            way_out = f"give its code, as {typed}=CODE, or {suggest(typed, card.classes)}"
            raise InputError(f"--classes {typed}: the card has no such class; {way_out}")
    return found


def _with(card: Card, new: Codes) -> dict[str, Any]:
    """The card's values, with those classes known, and their codes in no other kind."""
    values, taken = card.model_dump(), {code for codes in new.values() for code in codes}
    for kind in ("unknown", "ignored"):
        left = {name: [c for c in codes if c not in taken] for name, codes in values[kind].items()}
        values[kind] = {name: codes for name, codes in left.items() if codes and name not in new}
    return values | {"known": card.known | dict(new)}


def _own_codes(ours: Card, classes: Codes, theirs: Card) -> Codes:
    """Those that the model will give: its own card's, or else the scenes', or else a free one."""
    taken, found = {code for codes in ours.classes.values() for code in codes}, {}
    for name, codes in classes.items():
        free = [code for code in codes if code not in taken and theirs.label_field != names.GROUP]
        free = free or [next(code for code in count(FIRST_FREE) if code not in taken)]
        found[name] = [] if ours.spelling(name) else free
        taken.update(free)
    return found


def _scenes(data: DataSettings, split: str, task: Card | None = None) -> Split | None:
    with suppress(InputError):
        if data.task.layout != "rooms" or not data.root:
            return Split(data, split, task=task)
    return None


def _located(data: DataSettings, config: Config) -> Card:
    """The card, with splits that the folder has. If it lacks `val`, a fifth of its places are that,
    so long as most of each new class is left to train on."""
    card = data.task
    if data.splits or not data.root or (_scenes(data, "train") and _scenes(data, "val")):
        return card
    anything = [(card.layout, card.splits.get("train")), (card.layout, ["*"]), ("files", ["**/*"])]
    for layout, entries in anything[:: 2 if card.layout == "files" else 1]:
        card = card.model_copy(update={"layout": layout, "splits": {"train": entries}})
        if scenes := _scenes(data.model_copy(update={"card": card}), "train", config.data.task):
            break
    else:
        raise InputError(f"{data.root}: holds no {', '.join(io.FORMATS)} file; check --data")

    counts = defaultdict[str, Any](int)
    for scan, points in zip(*count_known(scenes, allow_none=True), strict=True):
        counts[escape(scenes.place(scan[0]))] += points[-len(config.learn.classes) :]
    places, size = list(counts), len(counts) // 5
    for start in range(len(places) - size, -1, -1) if size else ():
        held = places[start : start + size]
        if np.all(2 * sum(counts[place] for place in held) <= sum(counts.values())):
            splits = {"train": [place for place in places if place not in held], "val": held}
            return card.model_copy(update={"splits": splits})
    return card

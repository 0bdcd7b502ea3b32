"""The new classes: their names as a user types them, their codes, and the card that gains them."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from mink_openset.data.card import BETWEEN_NAMES, Card, spelling_among
from mink_openset.errors import InputError, suggest

FIRST_FREE = 64  # LAS leaves the codes from here on to its users.

Codes = Mapping[str, Sequence[int]]


def parse(typed: Sequence[str]) -> Codes:
    """Such as `pole, kerb=15+16`."""
    classes: dict[str, list[int]] = {}
    for item in filter(str.strip, BETWEEN_NAMES.split(",".join(typed))):
        name, _, codes = map(str.strip, item.partition("="))
        if not name or not re.fullmatch(r"(-?\d+([ +]+|$))*", codes):
            raise InputError(f"--classes {item}: write NAME, or NAME=CODE with a whole number")
        name = spelling_among(classes, name) or name
        classes.setdefault(name, []).extend(map(int, re.findall(r"-?\d+", codes)))
    return classes


def resolved(classes: Codes, card: Card) -> Codes:
    """In the card's spelling, and each with the card's codes and then the typed ones."""
    found = {}
    for typed, codes in classes.items():
        name = card.spelling(typed) or typed
        found[name] = list(dict.fromkeys([*card.classes.get(name, []), *codes]))
        if not found[name]:
            way_out = f"give its code, as {typed}=CODE, or " * (not card.whole)
            way_out += suggest(typed, card.classes)
            raise InputError(f"--classes {typed}: the card has no such class; {way_out}")
    return found


def grown(card: Card, new: Codes) -> dict[str, Any]:
    """The card's values, with those classes known, and their codes in no other kind."""
    values, taken = card.model_dump(), {code for codes in new.values() for code in codes}
    for kind in ("unknown", "ignored"):
        left = {name: [c for c in codes if c not in taken] for name, codes in values[kind].items()}
        values[kind] = {name: codes for name, codes in left.items() if codes and name not in new}
    return values | {"known": card.known | dict(new)}


def model_codes(ours: Card, classes: Codes, keep: bool) -> Codes:
    """Those that the model will give: its card's, or else if `keep` the scenes', or a free one."""
    taken, found = {code for codes in ours.classes.values() for code in codes}, {}
    for name, codes in classes.items():
        free = [code for code in codes if code not in taken and keep]
        free = free or [next(code for code in count(FIRST_FREE) if code not in taken)]
        found[name] = [] if ours.spelling(name) else free
        taken.update(free)
    return found

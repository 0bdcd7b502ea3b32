"""Dataset cards: where the scenes are, and which label codes are known, unknown or ignored."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import count
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mink_openset.data.objects import COLLECTIONS
from mink_openset.data.scene import IGNORED, UNKNOWN
from mink_openset.data.sources import SOURCES
from mink_openset.errors import InputError, suggest
from mink_openset.settings import Settings, Several, Words, one_of

NOT_PREDICTED = -1  # The class code of a point with no finite position.
BETWEEN_NAMES = re.compile(r" *[,;] *")

Code = Annotated[int, Field(ge=-(2**31), lt=2**31)]
Classes = dict[str, Annotated[Words[Code], Field(min_length=1)]]
Splits = dict[Literal["train", "val", "test"], Several[str]]


def spelling_among(names: Collection[str], typed: str) -> str | None:
    """The one of those names that is typed, in any letter case."""
    alike = (name for name in names if name.casefold() == typed.casefold())
    return typed if typed in names else next(alike, None)


class Card(Settings):
    """Each class is a name with its codes. Predictions carry a known class's first code.

    Whole objects are matched to a class by its name, or by one of its `aliases`.
    """

    layout: Annotated[str, one_of(SOURCES)] = "files"
    label_field: str = "label"
    known: Classes = Field(min_length=1)
    unknown: Classes = {}
    ignored: Classes = {}
    splits: Splits = {}
    aliases: dict[str, str] = {}
    positive: Literal["unknown", "known"] = "unknown"

    @model_validator(mode="before")
    @classmethod
    def _number_the_names(cls, values: Any) -> Any:
        """Objects need no codes, so their classes may be plain lists."""
        if not isinstance(values, dict) or str(values.get("layout")).lower() not in COLLECTIONS:
            return values
        kinds = {kind: values.get(kind) for kind in ("known", "unknown", "ignored")}
        coded = (own for own in kinds.values() if isinstance(own, dict))
        taken = {str(code) for own in coded for codes in own.values() for code in np.ravel(codes)}
        free = (code for code in count() if str(code) not in taken)
        for kind, names in kinds.items():
            if isinstance(names, str | list):
                names = BETWEEN_NAMES.split(names) if isinstance(names, str) else names
                values = values | {kind: {str(name): next(free) for name in names}}
        return values

    @model_validator(mode="after")
    def _keep_the_kinds_apart(self) -> Self:
        classes = [*self.known.items(), *self.unknown.items(), *self.ignored.items()]
        names = [f"class '{name}'" for name, _ in classes]
        codes = [f"code {code}" for _, codes in classes for code in codes]
        for item, times in Counter(names + codes).items():
            if times > 1:
                raise ValueError(f"{item} is listed twice; make it known, unknown or ignored")
        if any(codes[0] == NOT_PREDICTED for codes in self.known.values()):
            raise ValueError(f"code {NOT_PREDICTED} marks unpredicted points; list another first")
        return self

    @property
    def whole(self) -> bool:
        """Whether each of its scenes is one object, of one class."""
        return self.layout in COLLECTIONS

    @property
    def classes(self) -> dict[str, list[int]]:
        return self.known | self.unknown | self.ignored

    def spelling(self, typed: str) -> str | None:
        return spelling_among(self.classes, typed)

    def named(self, typed: Iterable[str]) -> list[str]:
        """The spelling of classes that are typed singly or between commas."""
        found = []
        for text in typed:
            for name in [text] if self.spelling(text) else BETWEEN_NAMES.split(text):
                if not (spelled := self.spelling(name)):
                    raise ValueError(
                        f"the card has no class '{name}'; {suggest(name, self.classes)}"
                    )
                found.append(spelled)
        return found

    def holding_out(self, names: list[str]) -> "Card":
        """The card with just these classes unknown. Its other unknown classes become ignored."""
        classes, names = self.classes, self.named(names)
        known = {name: codes for name, codes in self.known.items() if name not in names}
        if not known:
            raise ValueError("no known class is left; hold out fewer")
        ignored = {name: classes[name] for name in classes if name not in [*known, *names]}
        unknown = {name: classes[name] for name in names}
        return self.model_copy(update={"known": known, "unknown": unknown, "ignored": ignored})

    @property
    def labels(self) -> dict[str, int]:
        """Of the known and the unknown classes, as a `Scene` has them."""
        known = {name: i for i, name in enumerate(self.known)}
        return known | {name: UNKNOWN - i for i, name in enumerate(self.unknown)}

    def class_of(self, kinds: Iterable[str]) -> str | None:
        """Of an object that goes by those names, the first that counts."""
        own = (self.aliases.get(spelling_among(self.aliases, kind) or "", kind) for kind in kinds)
        return next(filter(None, map(self.spelling, own)), None)

    def encode(self, codes: np.ndarray, source: str, task: "Card | None" = None) -> np.ndarray:
        """Turns a file's codes into labels: its own, or by the classes' names those of a model's
        `task`. A blank one is IGNORED."""
        task = task or self
        named, table = task.labels, dict[int, int]()
        for name, own in self.classes.items():
            table |= dict.fromkeys(own, named.get(task.spelling(name) or name, IGNORED))
        listed, labels = np.array(sorted(table.items())).T
        places = np.searchsorted(listed, codes).clip(max=len(listed) - 1)
        if (unlisted := codes[(listed[places] != codes) & ~np.isnan(codes)]).size:
            raise InputError(
                f"{source}: label code {unlisted[0]} is in no class of the card; "
                "list it under known, unknown or ignored"
            )
        return np.where(np.isnan(codes), IGNORED, labels[places]).astype(np.int16)

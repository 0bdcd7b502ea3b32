"""What all settings share: strict validation, and errors that name the key."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mink_openset.errors import InputError, suggest

T = TypeVar("T")

DECIMAL_COMMA = re.compile(r"0,\d+|\d+,(?!\d{3}$)\d+")  # 1,000 could be either.


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _words(value: Any) -> Any:
    texts = (re.findall(r"[^,;\s]+", v) if isinstance(v, str) else [v] for v in _listed(value))
    return [word for words in texts for word in words]


def _absolute(path: Path) -> Path:
    return Path(os.path.expanduser(path)).resolve()  # noqa: PTH111 (Path's can raise)


AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
Share = Annotated[float, Field(ge=0, le=1)]
Several = Annotated[list[T], BeforeValidator(_listed)]
"""A list, or a lone item that stands for a list of one."""
Words = Annotated[list[T], BeforeValidator(_words)]
"""The same, for items that hold no space, so that `3, 4` and `3 4` are lists too."""


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        """A mistyped key is an error, and a key left empty takes its default."""
        if not isinstance(values, dict):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise ValueError(f"no setting '{key}'; {suggest(str(key), cls.model_fields)}", key)
        return {key: value for key, value in values.items() if value is not None}

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        kind = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, str) and get_origin(kind) is Literal:
            return value.lower()
        if isinstance(value, str) and kind is float and DECIMAL_COMMA.fullmatch(value):
            return value.replace(",", ".")
        if isinstance(value, float) and kind is int:  # 20.000 may be twenty thousand.
            raise ValueError("write a whole number, with no separator")
        return value

    @classmethod
    def parse(cls, values: Any, source: object = None) -> Self:
        """Validates plain values. A failure names their `source`, the key and the cause."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] == "value_error":
                cause, *keys = first["ctx"]["error"].args
            elif first["type"] == "missing":
                cause, keys = "this setting is required", []
            else:
                cause, keys = f"{first['msg']}, not {first['input']!r}", []
            key = ".".join(map(str, [*first["loc"], *keys]))
            raise InputError(": ".join(str(p) for p in (source, key, cause) if p)) from None


def one_of(table: Collection[str]) -> AfterValidator:
    """Holds a setting to the names in a table."""

    def check(name: str) -> str:
        if name.lower() not in table:
            raise ValueError(f"there is no '{name}'; {suggest(name, table)}")
        return name.lower()

    return AfterValidator(check)

"""What all settings share: strict validation, YAML files, and errors that name the key."""

from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from mink_openset.errors import InputError, suggest

T = TypeVar("T")

Share = Annotated[float, Field(ge=0, le=1)]
Several = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]
"""A list, or a lone item that stands for a list of one."""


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
        if name not in table:
            raise ValueError(f"there is no '{name}'; {suggest(name, table)}")
        return name

    return AfterValidator(check)


def find_yaml(name: str | Path, shipped: str) -> Path:
    """The file of that name in the package's folder `shipped`, or else the file at that path."""
    package = Path(__file__).parent
    # A wheel has these folders inside the package, and a checkout has them beside it.
    folder = package / shipped if (package / shipped).is_dir() else package.parent / shipped
    names = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    path = names.get(str(name), Path(name))
    if not path.is_file():
        raise InputError(f"{name}: neither a file nor a shipped name; {suggest(path.stem, names)}")
    return path


def read_yaml(path: Path) -> dict[str, Any]:
    values = _load(path.read_bytes(), path)
    if not isinstance(values, dict):
        raise InputError(f"{path}: holds no settings; write them as 'key: value' lines")
    return values


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Turns KEY=VALUE strings, each value in YAML, into a mapping with dotted keys."""
    changes = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: no value; write KEY=VALUE")
        changes[key.strip()] = _load(value, f"--set {key}")
    return changes


def apply_changes(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of nested values with each dotted key set."""
    result = deepcopy(dict(values))
    for dotted, value in changes.items():
        *parents, key = dotted.split(".")
        section = result
        for parent in parents:
            if section.get(parent) is None:
                section[parent] = {}
            section = section[parent]
            if not isinstance(section, dict):
                raise InputError(f"{dotted}: '{parent}' has no settings of its own; set it whole")
        section[key] = value
    return result


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


class _Loader(yaml.SafeLoader):
    """PyYAML lets a repeated key silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if names.count(key.value) > 1:
                problem = f"'{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _load(text: str | bytes, source: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line = f" at line {mark.line + 1}" if mark else ""
        raise InputError(
            f"{source}: bad YAML{line} ({problem}); check keys and indents, and quote any glob"
        ) from None

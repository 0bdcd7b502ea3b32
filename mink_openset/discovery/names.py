"""The one file that a user types in, and the card that follows from it."""

import re
from collections.abc import Mapping
from pathlib import Path

from mink_openset.data.card import Card, spelling_among
from mink_openset.errors import InputError

FILE, TABLE, SCANS = "names.txt", "objects.csv", "scans"
OBJECT, GROUP = "unknown_object", "unknown_group"  # the fields; 0 is none
HEADING = """\
# Type a class's name after each group that the model should learn. Groups may share a name.
# The others stay unknown. index.html shows them all.
"""


def blank(descriptions: Mapping[int, str]) -> str:
    return HEADING + "".join(f"{group}: {'':16}# {text}\n" for group, text in descriptions.items())


def card(folder: Path) -> Card:
    """Of the folder's scans, with the named groups as its known classes."""
    path, known, seen = folder / FILE, dict[str, list[int]](), set[int]()
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as that") from error
    with (folder / TABLE).open(encoding="utf-8", errors="replace") as table:
        groups = {int(found[1]) for row in table if (found := re.match(r"\d+\W+(\d+)", row))}
    for number, line in enumerate(lines, 1):
        text, _, comment = (part.strip() for part in line.partition("#"))
        if not text:
            continue
        if not (
            found := re.fullmatch(
                r"(?i)(?:group\s*)?(\d+)(?!\s*[-,&+]\s*\d)[\s:=,;.]*([^:]*?)[\s,;]*", text
            )
        ):
            raise InputError(
                f"{path}: line {number} is '{text}'; write one group a line, as '3: sofa'"
            )
        group, name = int(found[1]), " ".join(found[2].strip("\"'").split())
        if group in seen or group not in groups:
            cause = "is listed twice" if group in seen else f"is not in {TABLE}"
            raise InputError(f"{path}: line {number}: group {group} {cause}; correct the number")
        if not name and " of about " in comment and not re.fullmatch(r"\d.* m", comment):
            raise InputError(f"{path}: line {number} has text after its #; put the name before it")
        seen.add(group)
        if name:
            name = spelling_among(known, name) or name
            known.setdefault(name, []).append(group)
    if not known:
        raise InputError(f"{path}: names no group; type a name after a group's number")
    named = {group for groups in known.values() for group in groups}
    unnamed = sorted(set(range(256)) - named)
    values = {"label_field": GROUP, "known": known, "ignored": {"(unnamed)": unnamed}}
    return Card.parse(values | {"splits": {"train": f"{SCANS}/**/*"}}, path)

"""The failures that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A file or setting is wrong. The message is one line: what, why, and the way out."""


class Stopped(Exception):
    """A signal has ended the work, and all of it is saved."""

    way_on = "go on with --resume"

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


def suggest(name: str, choices: Iterable[str]) -> str:
    """The way out of a mistyped name: the nearest choice, or else all of them."""
    choices = list(choices)
    if nearest := get_close_matches(name.lower(), choices, n=1):
        return f"did you mean '{nearest[0]}'?"
    return f"choose from {', '.join(choices)}"

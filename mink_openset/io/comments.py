"""Long texts in a header's comments. Other programs' readers fail on lines past 1,024 bytes."""

from collections.abc import Iterable

PIECE = 200


def folded(name: str, text: str | None) -> list[str]:
    """Each line begins with the name. All but the last end in a backslash."""
    text = (text or "").encode("ascii", "replace").decode()
    starts = range(0, len(text), PIECE)
    return [f"{name} {text[i : i + PIECE]}" + "\\" * (i != starts[-1]) for i in starts]


def unfolded(name: str, comments: Iterable[str]) -> str | None:
    pieces = [line[len(name) + 1 :] for line in comments if line.startswith(f"{name} ")]
    return "".join(piece.removesuffix("\\") for piece in pieces) or None

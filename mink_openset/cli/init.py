from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mink_openset.cli.output import command_line

SHOWN_FILES = 5


def init(
    folder: Annotated[
        Path, Argument(metavar="DIR", help="Labelled scans, or a folder of objects for each class.")
    ],
    objects: Annotated[
        bool, Option("--objects", help="Each file is one object, even if its points have labels.")
    ] = False,
) -> None:
    """Write a card and a recipe for a folder of labelled scans, or of objects."""
    from mink_openset.data.proposal import CARD, RECIPE, Proposal

    proposal = Proposal.of(folder, objects)
    proposal.write()
    card, data = proposal.card, proposal.recipe["data"]

    def row(name: str, value: object) -> None:
        print(name.ljust(12), value)

    if card.get("layout") == "folders":
        row("task", "classification: a class for each file")
        for kind in filter(card.get, ("known", "unknown")):
            row(kind, ", ".join(card[kind]))
        row("points", f"{data['points']} of each object")
    else:
        row("labels", f"in the field '{card['label_field']}'")
        for kind in ("known", "ignored"):
            for i, (name, code) in enumerate(card[kind].items()):
                row("" if i else kind, f"{code:>3} {name:<20} {proposal.counts[code]:>14,} points")
        row("features", ", ".join(data["features"]))
        row("sensor", data["sensor"])
        row("voxel size", f"{data['voxel_size']} m")
    for split, entries in card["splits"].items():
        more = f" and {len(entries) - SHOWN_FILES} more" * (len(entries) > SHOWN_FILES)
        row(split, ", ".join(entries[:SHOWN_FILES]) + more)
    print(f"\nYou can change all this in {folder / CARD} and {folder / RECIPE}. Next:")
    print(" ", command_line("mink-openset", "train", folder / RECIPE))

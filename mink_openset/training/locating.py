"""The splits of a lesson, in a folder that may have none of the card's."""

from collections import defaultdict
from glob import escape
from typing import Any

import numpy as np

from mink_openset import io
from mink_openset.config import Config
from mink_openset.data.card import Card
from mink_openset.data.folders import EVERYTHING
from mink_openset.data.public.index import INDEX, JOURNAL
from mink_openset.data.settings import DataSettings
from mink_openset.data.sources import SOURCES
from mink_openset.data.split import scenes_in
from mink_openset.errors import InputError
from mink_openset.training.sampler import count_known


def located(data: DataSettings, config: Config) -> Card:
    """The card, with splits that the folder has. If it lacks `val`, a fifth of its places are that:
    one with the most new classes that leaves half of each to train on."""
    card = data.task
    if data.splits or not data.root or (scenes_in(data, "train") and scenes_in(data, "val")):
        return card
    if any((data.root / name).exists() for name in (INDEX, JOURNAL)):
        SOURCES[card.layout](
            data.root, card.label_field
        )  # It says so if the folder does not serve.
    anything = [
        (card.layout, card.splits.get("train")),
        (card.layout, ["*"]),
        ("files", [EVERYTHING]),
    ]
    for layout, entries in anything[:: 2 if card.layout == "files" else 1]:
        card = card.model_copy(update={"layout": layout, "splits": {"train": entries}})
        if scenes := scenes_in(data.model_copy(update={"card": card}), "train", config.data.task):
            break
    else:
        raise InputError(f"{data.root}: holds no {', '.join(io.FORMATS)} file; check --data")

    counts = defaultdict[str, Any](int)
    for scan, points in zip(*count_known(scenes, allow_none=True), strict=True):
        counts[escape(scenes.place(scan[0]))] += points[-len(config.learn.classes) :]
    places, size = list(counts), len(counts) // 5
    fifths = (
        [places[end - size : end] for end in range(len(places), size - 1, -size)] if size else []
    )
    totals, held = sum(counts.values()), [sum(counts[place] for place in fifth) for fifth in fifths]
    fit = [i for i, points in enumerate(held) if np.all(2 * points <= totals)]
    if not fit:
        return card
    val = fifths[max(fit, key=lambda i: np.count_nonzero(held[i]))]
    splits = {"train": [place for place in places if place not in val], "val": val}
    return card.model_copy(update={"splits": splits})

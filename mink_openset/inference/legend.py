"""What the numbers in a prediction file mean. It travels in the file, where the format has room."""

from mink_openset.data.card import Classes
from mink_openset.settings import Settings


class Legend(Settings):
    """Attributes:
    known, unknown: as in the card.
    label_field: where the scan's true codes would be.
    classified: `classification` holds a prediction, and so is no truth.
    whole: the scan is one object, whose points all have its answer.
    scorer: empty if all this is guessed from the values.
    """

    known: Classes
    unknown: Classes = {}
    label_field: str | None = None
    scorer: str = ""
    threshold: float
    classified: bool = False
    whole: bool = False

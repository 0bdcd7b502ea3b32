"""What the numbers in a prediction file mean. It travels in the file, where the format has room."""

from mink_openset.data.card import Classes
from mink_openset.settings import Settings


class Legend(Settings):
    """Attributes:
    known, unknown: as in the card.
    label_field: where the scan's true codes would be.
    """

    known: Classes
    unknown: Classes = {}
    label_field: str | None = None
    scorer: str = ""
    threshold: float

    @property
    def codes(self) -> list[int]:
        """The one that predictions give to each known class."""
        return [codes[0] for codes in self.known.values()]

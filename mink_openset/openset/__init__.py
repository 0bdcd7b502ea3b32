"""Finding what the model was never taught. A new method is a file here and a line in `METHODS`."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from mink_openset.errors import suggest
from mink_openset.openset.background import Background
from mink_openset.openset.dropout import McDropout
from mink_openset.openset.method import Method, MethodSettings
from mink_openset.openset.mluc import Mluc
from mink_openset.openset.pointcam import PointCaM
from mink_openset.openset.raycam import RayCaM
from mink_openset.openset.real import Real
from mink_openset.settings import one_of

METHODS: dict[str, type[Method]] = {
    "raycam": RayCaM,
    "pointcam": PointCaM,
    "none": Method,
    "mcdropout": McDropout,
    "mluc": Mluc,
    "real": Real,
    "background": Background,
}


class OpenSetSettings(MethodSettings):
    method: Annotated[str, one_of(METHODS)] = "raycam"
    scorer: Annotated[str, AfterValidator(str.lower)] | None = None
    false_alarm_rate: float = Field(0.05, ge=0, lt=1)

    @model_validator(mode="after")
    def _check_scorer(self) -> Self:
        scorers = METHODS[self.method].scorers
        if self.scorer not in (None, *scorers):
            way_out = suggest(str(self.scorer), scorers)
            raise ValueError(f"method {self.method} has no '{self.scorer}'; {way_out}", "scorer")
        return self

    @property
    def default_scorer(self) -> str:
        return self.scorer or METHODS[self.method].scorers[0]

"""Open-world segmentation and classification of 3D point clouds."""

from os import PathLike
from typing import TYPE_CHECKING

from mink_openset.errors import InputError

if TYPE_CHECKING:
    from mink_openset.inference.model import Model

__version__ = "0.1.0"
__all__ = ["InputError", "load"]


def load(
    run: str | PathLike[str],
    *,
    device: str = "auto",
    engine: str = "auto",
    precision: str | None = None,
    scorer: str | None = None,
    false_alarm_rate: float | None = None,
) -> "Model":
    """Opens a run folder, or its `model.safetensors`.

    Args:
        device: `auto`, or a torch device.
        engine: `auto`, `native` or `minkowski`.
        precision: `auto`, `fp32` or `bf16`, in place of the model's own.
        scorer: which unknown score to report, in place of the model's own.
        false_alarm_rate: the share of known validation points that `is_unknown` flags, in place
            of the one stored with the model.
    """
    # Imported here so that importing the package does not import torch.
    from mink_openset.inference.model import Model

    asked = {
        "precision": precision,
        "openset.scorer": scorer,
        "openset.false_alarm_rate": false_alarm_rate,
    }
    changes = {key: value for key, value in asked.items() if value is not None}
    return Model.load(run, {"device": device, "engine": engine, **changes})

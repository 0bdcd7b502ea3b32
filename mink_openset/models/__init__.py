"""Backbones, behind one interface. A new one is a file here and a line in `BACKBONES`."""

from collections.abc import Callable
from functools import partial

from mink_openset.models.backbone import Backbone
from mink_openset.models.minkunet import MinkUNet

_A = (32, 64, 128, 256, 128, 128, 96, 96)
_C = (32, 64, 128, 256, 256, 128, 96, 96)

# Each takes the number of input channels and the number of logits.
BACKBONES: dict[str, Callable[[int, int], Backbone]] = {
    "minkunet_small": partial(MinkUNet, blocks=(1,) * 8, widths=(32, 32, 64, 96, 64, 64, 32, 32)),
    "minkunet14a": partial(MinkUNet, blocks=(1,) * 8, widths=_A),
    "minkunet18a": partial(MinkUNet, blocks=(2,) * 8, widths=_A),
    "minkunet34c": partial(MinkUNet, blocks=(2, 3, 4, 6, 2, 2, 2, 2), widths=_C),
}

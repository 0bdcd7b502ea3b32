"""Weights that were trained elsewhere, under MinkowskiEngine's names, as a run's start."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import torch
from safetensors.torch import load_file
from torch import Tensor

from mink_openset.errors import InputError
from mink_openset.models.backbone import Backbone
from mink_openset.progress import say

ENDS = "conv0p1s1.", "final."  # They depend on the inputs and the classes.


class _Inert:
    """Stands in for a checkpoint's schedulers and settings, so that none of their code runs."""

    def __init__(self, *_: Any) -> None: ...

    def __setstate__(self, _: Any) -> None: ...


def start_from(path: Path, backbone: Backbone, classes: int) -> None:
    """All hidden layers must fit. The first and the last are taken if they do; a last one may lack
    the outputs beyond the known classes'."""
    own = backbone.state_dict()
    theirs = _find(_read(path), next(iter(own)))
    if theirs is None:
        raise InputError(f"{path}: has no '{next(iter(own))}'; it must be a MinkUNet's weights")
    fresh, layers = set(), {name.partition(".")[0] for name in own}
    for name in [*own, *theirs]:
        ours, other = own.get(name), theirs.get(name)
        if name.endswith("num_batches_tracked") or name.partition(".")[0] not in layers:
            continue
        if name.startswith(ENDS[1]) and ours is not None and _shape(other)[-1:] == [classes]:
            ours = ours[..., :classes]
        if ours is not None and other is not None and _shape(ours) == _shape(other):
            ours.copy_(other.reshape(ours.shape))
        elif name.startswith(ENDS):
            fresh.add(name.partition(".")[0])
        else:
            raise InputError(
                f"{path}: its {name} is {_shape(other) or 'missing'}, and this network's "
                f"{_shape(ours) or 'missing'}; set model.backbone to the one that it was trained as"
            )
    if fresh:
        say(f"note: {path} has other inputs or classes; starting anew: {', '.join(sorted(fresh))}")


def _shape(tensor: Tensor | None) -> list[int]:
    return [] if tensor is None else [size for size in tensor.shape if size != 1]


def _read(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"{path}: no such file; check model.weights")
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        zipped = is_zipfile(path)  # as they are since torch 1.6
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipped else []
        with torch.serialization.safe_globals([(_Inert, name) for name in foreign]):
            return torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # torch raises all kinds on a damaged file.
        raise InputError(
            f"{path}: is damaged, or cannot be opened without running its code; "
            "save it again as torch.save(model.state_dict(), PATH)"
        ) from error


def _find(saved: Any, first: str) -> dict[str, Tensor] | None:
    """The network's tensors, at any depth of a checkpoint and behind any prefix."""
    if not isinstance(saved, Mapping):
        return None
    for key in saved:
        if str(key).endswith(first):
            prefix = key.removesuffix(first)
            return {k.removeprefix(prefix): v for k, v in saved.items() if k.startswith(prefix)}
    return next(filter(None, (_find(part, first) for part in saved.values())), None)

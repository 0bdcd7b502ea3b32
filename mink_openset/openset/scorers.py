"""Scores that need no training of their own. They take the known classes' logits, one row per
voxel or point, and higher always means more unknown."""

from collections.abc import Callable

from torch import Tensor


def max_logit(logits: Tensor) -> Tensor:
    """MaxLogit (Hendrycks et al., ICML 2022): -max z."""
    return -logits.amax(1)


def msp(logits: Tensor) -> Tensor:
    """Maximum softmax probability (Hendrycks and Gimpel, ICLR 2017): 1 - max softmax(z)."""
    # In float32, the confident points would all round to zero.
    return (1 - logits.cpu().double().softmax(1).amax(1)).to(logits)


SCORERS: dict[str, Callable[[Tensor], Tensor]] = {"maxlogit": max_logit, "msp": msp}

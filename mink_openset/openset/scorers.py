"""Scores that need no training of their own. They take the known classes' logits, one row per
voxel or point, and higher always means more unknown."""

from collections.abc import Callable

from torch import Tensor


def max_logit(logits: Tensor) -> Tensor:
    """MaxLogit (Hendrycks et al., ICML 2022): -max z."""
    return -logits.amax(1)


def msp(logits: Tensor) -> Tensor:
    """Maximum softmax probability (Hendrycks and Gimpel, ICLR 2017): 1 - max softmax(z)."""
    # The other classes are summed, because 1 - p would round all confident points to zero.
    top, best = logits.max(1, keepdim=True)
    others = (logits - top).exp().scatter(1, best, 0).sum(1)
    return others / (1 + others)


SCORERS: dict[str, Callable[[Tensor], Tensor]] = {"maxlogit": max_logit, "msp": msp}

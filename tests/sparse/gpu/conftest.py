"""These tests run on a GPU where there is one, and else in Triton's interpreter."""

import numpy as np
import pytest
import torch

pytest.importorskip("triton")


@pytest.fixture(scope="package")
def device():
    if torch.cuda.is_available():
        yield torch.device("cuda", 0)
        return

    # The interpreter keeps bfloat16 as bits. It multiplies those as integers, and rounds them down.
    import triton.language as tl
    from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

    cast, dot = InterpreterBuilder.cast_impl, InterpreterBuilder.create_dot

    def casting(self, value, kind):
        if value.dtype.scalar == tl.bfloat16:
            value = TensorHandle((value.data.astype(np.uint32) << 16).view(np.float32), tl.float32)
        if kind.scalar != tl.bfloat16:
            return cast(self, value, kind)
        return TensorHandle(
            torch.tensor(value.data).bfloat16().view(torch.uint16).numpy(), kind.scalar
        )

    def multiplying(self, a, b, *others):
        return dot(self, casting(self, a, tl.float32), casting(self, b, tl.float32), *others)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(InterpreterBuilder, "cast_impl", casting)
        patch.setattr(InterpreterBuilder, "create_fp_trunc", casting)
        patch.setattr(InterpreterBuilder, "create_fp_ext", casting)
        patch.setattr(InterpreterBuilder, "create_dot", multiplying)
        yield torch.device("cpu")

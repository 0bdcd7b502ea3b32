import pytest
import torch

from mink_openset.errors import InputError
from mink_openset.sparse import select

CUDA = torch.device("cuda")


def pretend(monkeypatch, minkowski=False, triton=False):
    monkeypatch.setattr(select, "has_minkowski", lambda _: minkowski)
    monkeypatch.setattr(select, "_has_triton", lambda _: triton)


@pytest.mark.parametrize(
    ("name", "minkowski", "triton", "expected"),
    [
        ("auto", True, True, "minkowski"),
        ("auto", False, True, "plain"),
        ("native", True, True, "triton"),
        ("native", True, False, "plain"),
    ],
)
def test_a_gpu_runs_triton_only_when_asked(monkeypatch, name, minkowski, triton, expected):
    pretend(monkeypatch, minkowski, triton)
    assert select.resolve_engine(name, CUDA) == expected
    assert select.select_precision("auto", name, CUDA) == "fp32"


def test_bf16_on_a_gpu_needs_the_triton_kernels(monkeypatch):
    pretend(monkeypatch, triton=True)
    assert select.select_precision("bf16", "native", CUDA) == "bf16"
    with pytest.raises(InputError, match="engine=native"):
        select.select_precision("bf16", "auto", CUDA)


def test_a_missing_cuda_build_names_its_command(monkeypatch):
    pretend(monkeypatch)
    with pytest.raises(InputError, match=r"install_minkowski\.sh --cuda"):
        select.resolve_engine("minkowski", CUDA)

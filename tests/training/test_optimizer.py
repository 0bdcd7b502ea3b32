import pytest
import torch

from mink_openset.training.optimizer import orthogonalizers


@pytest.mark.parametrize("shape", [(864, 32), (96, 64), (32, 64)])
@pytest.mark.parametrize("rank", [0, 3, 32])
def test_singular_values_go_through_muons_polynomial_five_times(shape, rank):
    torch.manual_seed(0)
    matrix = torch.randn(shape[0], rank) @ torch.randn(rank, shape[1])
    u, values, v = torch.linalg.svd(matrix.double(), full_matrices=False)
    values = values / (values.norm() + 1e-12)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    found = matrix @ orthogonalizers([100 * torch.randn(7, shape[1]), matrix])[1]
    torch.testing.assert_close(found, (u * values @ v).float(), rtol=0, atol=5e-3)

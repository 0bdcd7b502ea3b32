import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from mink_openset.sparse.cpu.memory import empty, empty_array


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 999)), max_size=40))
def test_live_matrices_never_overlap_and_a_view_keeps_one_alive(requests):
    held = {}
    for number, (slot, rows) in enumerate(requests):
        held[slot] = (
            number,
            empty(rows, 3, torch.bfloat16, lasting=rows % 2).fill_(number)[:, 1:].detach(),
        )
    assert all((view == number).all() for number, view in held.values())


def test_the_memory_of_a_dead_matrix_is_used_again():
    places = {empty_array(1000, 7, np.float32).ctypes.data for _ in range(5)}
    assert len(places) == 1
    assert places.pop() % 64 == 0

import numpy as np
import pytest

from scratchrnn.cells import per_gate


@pytest.mark.parametrize("gates", [1, 2, 3])
def test_per_gate_cuts_rows_without_copying(gates):
    rows = np.arange(12.0).reshape(6, 2)
    blocks = per_gate(rows, gates)
    np.testing.assert_array_equal(blocks, np.split(rows, gates))
    assert all(np.shares_memory(block, rows) for block in blocks)


def test_per_gate_refuses_rows_that_do_not_divide():
    with pytest.raises(ValueError, match="6 rows"):
        per_gate(np.zeros((6, 2)), 4)

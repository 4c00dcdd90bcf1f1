"""A pass over a graph with no circle is a solve."""

import numpy as np
import pytest
from scipy import sparse

from diceql.limits import Budget, Limits
from diceql.solve.floats import layers, passes


@pytest.mark.parametrize("layer_entries", [1, 10**9], ids=["by layers", "by rows"])
@pytest.mark.parametrize("seed", range(5))
def test_a_pass_agrees_with_a_dense_solve_after_its_values_are_scaled(seed, layer_entries, monkeypatch):
    monkeypatch.setattr(layers, "_LAYER_EDGES", layer_entries)
    monkeypatch.setattr(layers, "_FREE_LAYERS", 0)
    rng, size = np.random.default_rng(seed), 60
    names = rng.permutation(size)
    rows = {names[rank]: names[rng.integers(rank, size=4)] if rank else names[:0] for rank in range(size)}
    rows[names[-1]] = names[:-1]
    starts = np.cumsum([0, *(len(rows[row]) for row in range(size))])
    columns = np.concatenate([rows[row] for row in range(size)])
    values, constants, scaled = rng.random(len(columns)) / 4, rng.random(size), names[size // 2]
    forward = passes.forward(sparse.csr_array((values, columns, starts), (size, size)), names[-1], Budget(Limits()))
    forward.values[forward.starts[scaled] + 1] *= 3
    values[starts[scaled] + 1] *= 3
    dense = sparse.csr_array((values, columns, starts), (size, size)).toarray()
    assert forward.whole
    assert forward.solve(constants) == pytest.approx(np.linalg.solve(np.eye(size) - dense, constants))

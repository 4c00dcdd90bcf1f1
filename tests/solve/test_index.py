"""The engine's index of rows, against a dict."""

import numpy as np
import pytest

from diceql.runtime.engine.index import Index


@pytest.mark.parametrize("reach", [3, 300, 2**52], ids=["dense", "outgrows its grid", "sparse"])
@pytest.mark.parametrize("width", [1, 3])
def test_rows_are_numbered_as_they_first_come(width, reach):
    rng, index, known = np.random.default_rng(width), Index(width), {}
    choices = rng.integers(-reach, reach, (4000, width))
    for batch in range(1, 12):
        rows = choices[rng.integers(batch**3, size=50 * batch)]
        wanted = [known.get(row, -1) for row in map(tuple, rows.tolist())]
        assert index.find(list(rows.T), len(rows)).tolist() == wanted
        numbers, new = index.number(list(rows.T), len(rows))
        known.update({tuple(row): len(known) + place for place, row in enumerate(rows[new].tolist())})
        assert numbers.tolist() == [known[row] for row in map(tuple, rows.tolist())]
        assert index.count == len(known)

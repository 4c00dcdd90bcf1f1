import pytest

from diceql.runtime.engine.explored import Explored


@pytest.fixture
def transitions(monkeypatch):
    """How many each graph that the engine makes has."""
    counts, made = [], Explored.__init__

    def counted(explored, *arguments):
        made(explored, *arguments)
        counts.append(explored.graph.edge_count)

    monkeypatch.setattr(Explored, "__init__", counted)
    return counts

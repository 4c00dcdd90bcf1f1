"""`:sensitivity` moves the numbers of earlier entries."""

from test_repl_commands import user as user
from test_repl_commands import workbench as workbench


def test_sensitivity_of_a_roll_or_of_the_last_entry(user):
    assert "no result yet" in user.refusal(":sensitivity")
    user(":format table", "n = 3", "100", "def f() = n d6")
    shown = user(":sensitivity f()")
    assert shown.split()[-6:] == ["n", "=", "3", "7", "10.5", "14"]
    assert "ans" not in shown
    assert user("f() + 1", ":sensitivity").split()[-3:] == ["8", "11.5", "15"]

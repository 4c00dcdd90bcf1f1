import ast
from pathlib import Path

import diceql
from diceql.api import presenting

WEB = Path(__file__).parents[2] / "web"


def names_taken_from_diceql():
    for path in (path for folder in ("python", "scripts", "tests") for path in (WEB / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Import(names):
                    yield from (each.name for each in names if each.name.startswith("diceql."))
                case ast.ImportFrom(str(module), names) if module.partition(".")[0] == "diceql":
                    yield from (f"{module}.{each.name}" for each in names)
                case ast.Attribute(ast.Name("diceql"), name):
                    yield f"diceql.{name}"


def test_the_page_takes_only_public_names_and_all_that_are_offered_for_it():
    public, offered = ({f"{module.__name__}.{name}" for name in module.__all__} for module in (diceql, presenting))
    assert set(names_taken_from_diceql()) - public == offered

"""The manual's examples, run word for word. UPDATE_DOCS=1 rewrites the generated parts instead of comparing them."""

import doctest
import itertools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import diceql
from diceql.api.editing import functions
from diceql.values.outcomes import spell

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
UPDATING = bool(os.environ.get("UPDATE_DOCS"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


def in_a_shell(command, folder):
    """DICEQL_BIN names the folder of another install to try."""
    path = os.pathsep.join([os.environ.get("DICEQL_BIN", str(Path(sys.executable).parent)), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "COLUMNS": "80", "PYTHONIOENCODING": "utf-8"}
    shell = ["bash", "-c", command]
    return subprocess.run(
        shell, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    ).stdout


@pages_with("console")
def test_commands_print_what_the_page_shows(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name, text in re.findall(r"as `([\w.-]+)`:\n\n```\w+\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL):
        (tmp_path / name).write_text(text)
    for block in blocks(page, "console"):
        rewritten = ""
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            printed = in_a_shell(command, tmp_path)
            pattern = "".join(r"(?:.*\n)+?" if line == "..." else re.escape(line) + "\n" for line in shown.splitlines())
            assert UPDATING or re.fullmatch(pattern, printed), f"$ {command}\n{printed}"
            rewritten += f"$ {command}\n{shown if re.fullmatch(pattern, printed) else printed}"
        if UPDATING:
            page.write_text(page.read_text().replace(f"```console\n{block}```", f"```console\n{rewritten}```"))


@pages_with("pycon")
def test_python_examples(page):
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, str(page), 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert outcome.attempted
    assert not outcome.failed


@pages_with("diceql")
def test_programs_run(page):
    for block in blocks(page, "diceql"):
        session = diceql.Session()
        assert session.run(block) or session.definitions()


def cells(page, heading):
    """The code in each row of the tables that have a column with this heading."""
    for table in re.findall(r"(?:^\|.*\n)+", (ROOT / "docs" / page).read_text(), re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in row.split("|")] for row in table.splitlines())
        for row in rows if heading in header else ():
            yield from re.findall(r"`([^`]+)`", row[header.index(heading)])


@pytest.mark.parametrize(
    "text",
    [
        *cells("language.md", "Write"),
        *cells("questions.md", "Write"),
        *cells("decisions.md", "Write"),
        *cells("other-notations.md", "diceql"),
    ],
)
def test_spellings_in_tables_have_answers(text):
    assert len(diceql.evaluate(text, variables={"n": 3, "k": 2})) >= 1


@pytest.mark.parametrize("text, shown", list(zip(cells("lists.md", "Write"), cells("lists.md", "Gives"), strict=True)))
def test_lists_give_what_their_table_shows(text, shown):
    assert spell(diceql.evaluate(text, variables={"t": (3, 1, 2)}).value) == shown


@pytest.mark.parametrize("text", list(cells("language.md", "Refused")))
def test_refused_spellings_are_refused_with_a_hint(text):
    with pytest.raises(diceql.DiceError) as refusal:
        diceql.evaluate(text, variables={"n": 3})
    assert refusal.value.hint


GROUPS = ["ask", "numbers", "make pools", "change pools", "read pools", "tuples", "games", "counting"]


def function_tables():
    lines = []
    ordered = sorted(functions(), key=lambda function: GROUPS.index(function.group))
    for group, members in itertools.groupby(ordered, key=lambda function: function.group):
        lines += [f"## {group.capitalize()}", "", "| Function | Result | Example | Its mean |", "|---|---|---|---|"]
        for function in members:
            result = diceql.evaluate(function.example, files={"monsters.csv": "Name,HP\nOrc,15"})
            figure = (
                spell(result.value) if len(result) == 1 else f"{float(result.mean()):.4g}" if result.numeric else ""
            )
            figure = figure if len(figure) < 12 else f"{float(result.value):.4g}"
            lines.append(f"| `{function.signature}` | {function.summary} | `{function.example}` | {figure} |")
        lines.append("")
    return "\n".join(lines)


def test_the_function_tables_come_from_the_declarations():
    page = ROOT / "docs" / "built-ins.md"
    before, start, tables, end, after = re.split(r"(<!-- /?functions -->\n)", page.read_text())
    if UPDATING:
        page.write_text(before + start + function_tables() + end + after)
    assert UPDATING or tables == function_tables()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

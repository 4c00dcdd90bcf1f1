import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import pytest

import diceql
from diceql.output.charts.plot import save_plot
from diceql.output.charts.series import charts_of

MARKUP = "_<b>&$x^$ 骰"
PROGRAMS = [
    "7",
    '"hit"',
    "d2 > 1; d100000",
    "(d10, d10) vs d100",
    "10^400 * d3; 10^30 + d100; d3 / 10^400; 2^d200",
    "d6! vs -d6! vs 3",
    'for k in {"a", "b"}, n in 1..2: n - 2',
    "for n in 1..3: 10^(200 * n); for n in 1..3: -10^(200 * n); for n in 1..2: 0",
    "for n in 1..20: n d6",
]


def texts(document):
    return "".join(ElementTree.fromstring(document).itertext())


def chart(program, view="exactly"):
    (only,) = charts_of(diceql.run(program), view)
    return only


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml")])
def test_the_extension_chooses_the_kind_of_file(tmp_path, name, start):
    save_plot(diceql.run("3d6"), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("program", "view"), [(p, "exactly") for p in PROGRAMS] + [(p, "summary") for p in PROGRAMS[2:6]]
)
def test_every_kind_of_result_is_drawn(tmp_path, program, view):
    results = diceql.run(program)
    exact = all(result.distribution.exact for result in results)
    save_plot(results, tmp_path / "a.svg", view)
    assert ("not exact" in texts((tmp_path / "a.svg").read_bytes())) != exact
    assert ("not exact" in texts(results._repr_html_())) != exact


@pytest.mark.parametrize("program", [f'd6 as "{MARKUP}"', f'd6 as "{MARKUP}" vs d8', f'd{{"{MARKUP}", "b"}}'])
def test_labels_stay_text(tmp_path, program):
    results = diceql.run(program)
    save_plot(results, tmp_path / "a.svg")
    assert MARKUP in texts((tmp_path / "a.svg").read_bytes())
    assert MARKUP in texts(results._repr_html_())


def test_a_notebook_chart_needs_no_matplotlib_and_a_file_says_that_it_does(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert diceql.evaluate("2d6")._repr_html_().count("<rect") == 11
    with pytest.raises(diceql.DiceError, match="pip install matplotlib"):
        save_plot(diceql.run("d6"), tmp_path / "a.png")


def test_characters_that_the_font_lacks_get_a_note(tmp_path):
    results = diceql.run('d6 as "é 日本"')
    for name in ("a.png", "b.png", "a.pdf"):
        (note,) = save_plot(results, tmp_path / name)
        assert 'font lacks "日本"' in note
    assert save_plot(results, tmp_path / "a.svg") == []
    assert save_plot(diceql.run('d6 as "é"'), tmp_path / "a.png") == []


@pytest.mark.parametrize("kind", ["svg", "png", "pdf"])
def test_saving_touches_no_setting_and_no_warning_filter(tmp_path, monkeypatch, kind):
    results = diceql.run(f'd6 as "{MARKUP}" vs d8!; (d{{"日", "b"}}, d4); d{{"שלום", "$"}}')
    save_plot(results, tmp_path / f"loading.{kind}")
    with monkeypatch.context() as patch:
        if kind != "pdf" or matplotlib.__version_info__ >= (3, 11):  # before that, its PDF writer has its own filter
            patch.setattr(warnings.catch_warnings, "__enter__", None)
        patch.setattr(matplotlib.RcParams, "__setitem__", None)
        save_plot(results, tmp_path / f"a.{kind}")
    assert (tmp_path / f"a.{kind}").read_bytes() == (tmp_path / f"loading.{kind}").read_bytes()


def test_charts_saved_from_threads_are_all_the_same(tmp_path):
    results, paths = diceql.run(f'2d6 as "{MARKUP}" vs d12'), [tmp_path / f"{n}.svg" for n in range(6)]
    with ThreadPoolExecutor(3) as threads:
        assert not any(threads.map(lambda path: save_plot(results, path), paths))
    assert len({path.read_bytes() for path in paths}) == 1


def test_the_hosts_settings_for_text_leave_labels_alone(tmp_path):
    with matplotlib.rc_context({"svg.fonttype": "path", "axes.formatter.use_mathtext": True}):
        save_plot(diceql.run(f'1000000 + d100 as "{MARKUP}"'), tmp_path / "a.svg")
    assert {MARKUP, "1000040"} <= set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())


def test_an_unwritable_path_names_the_cause(tmp_path):
    (tmp_path / "a.png").mkdir()
    with pytest.raises(diceql.DiceError, match="can't write"):
        save_plot(diceql.run("d6"), tmp_path / "a.png")


def test_views_and_sweeps_plot_the_right_points():
    assert chart("d4", "at-least").series[0].points == [(1, 100), (2, 75), (3, 50), (4, 25)]
    assert chart("d{1, 2, 5, 6} vs d2").series[0].points == [(1, 25), (2, 25), (3, 0), (4, 0), (5, 25), (6, 25)]
    assert chart("2 * d2 vs 1", "summary").series[0][1:3] == ([(0, 3), (1, 1)], [1, 0])
    lines = chart("for n in 1..2, dc in {2, 3}: P(n d2 >= dc)").series
    assert [line[:2] for line in lines] == [("dc=2", [(1, 50), (2, 100)]), ("dc=3", [(1, 0), (2, 75)])]
    assert chart('table(d2, 1: "miss", 2: "hit")').categories == ["miss", "hit"]


def test_a_huge_chart_is_thinned_but_keeps_its_spike():
    points = chart("d{1..100000, 54321: 25000}").series[0].points
    assert len(points) < 1000
    assert max(points, key=lambda point: point[1]) == (54321, pytest.approx(20.0008))
    assert (points[0][0], points[-1][0]) == (1, 100_000)


def test_a_result_with_no_outcomes_says_so(tmp_path):
    results = diceql.run("output {}", dialect="anydice")
    save_plot(results, tmp_path / "a.svg")
    assert "no outcomes" in texts((tmp_path / "a.svg").read_bytes())
    assert "no outcomes" in texts(results._repr_html_())

import csv
import json
from fractions import Fraction

import pytest

import diceql
from diceql import Distribution, Result
from diceql.base.estimate import Estimate
from diceql.fitting.report import fits_text
from diceql.kernels.weights import certain
from diceql.limits import Progress
from diceql.output.charts.plot import save_plot
from diceql.output.charts.series import charts_of
from diceql.output.content.intervals import interval_text
from diceql.output.display import results_html
from diceql.output.options import FORMATS, VIEWS, Options
from diceql.output.preview import preview
from diceql.output.render import render
from diceql.shell.progress import Meter
from diceql.values.record import named
from diceql.values.simulated import Sampling, chance

TRIALS = 100_000


def tally(counts):
    return Distribution(counts, sampling=Sampling(TRIALS, sum(counts.values())))


def figure(value):
    return Distribution(certain(value), estimate=True, sampling=Sampling(TRIALS, TRIALS, is_tally=False))


def beside(*answers, expression="x"):
    return [Result(f"r{place}", each, item=place, expression=expression) for place, each in enumerate(answers)]


def swept(answer, expression):
    values = [(("a", a), ("b", b)) for a in (1, 2) for b in (1, 2)]
    return [Result(expression, answer, bindings=each, expression=expression) for each in values]


def text(results, *options, **more):
    return "".join(render(results, Options(*options, **more)))


ROLL = tally({1: 25_000, 2: 50_000, 3: 24_999, 4: 1})
EVEN = figure(chance(0.5, TRIALS))
CASES = {
    "roll": beside(ROLL),
    "constant": beside(tally({7: TRIALS})),
    "never": beside(tally({False: TRIALS})),
    "texts": beside(tally({"hit": 300, "miss": 700})),
    "long": beside(tally(dict.fromkeys(range(1000), 100))),
    "heavy": beside(tally({1: 50_000, 2: 49_999, 10**400: 1})),
    "records": beside(tally({named(("a", "b"), [1, 2]): 60_000, named(("a", "b"), [2, 3]): 40_000})),
    "mixed": beside(ROLL, diceql.evaluate("d6"), figure(Estimate(1, 2))),
    "chance": beside(EVEN, expression="P(x)"),
    "median": beside(figure(7)),
    "means": beside(figure((Estimate(1, 2), Estimate(-1, 1)))),
    "swept chances": swept(EVEN, "P(x)"),
    "swept rolls": swept(ROLL, "x"),
}


@pytest.mark.parametrize("results", CASES.values(), ids=CASES)
def test_every_format_view_and_chart_says_that_it_is_a_simulation(results):
    for view in VIEWS:
        for format_ in FORMATS:
            written = text(results, format_, view, fractions=True, width=200)
            assert "not a simulation" not in written
            if format_ == "csv":
                rows = list(csv.DictReader(written.splitlines()))
                assert (rows[0]["sampled"], rows[0]["trials"], rows[0]["exact"]) == ("true", "100000", "false")
                assert all(None not in (*row, *row.values()) for row in rows)
            elif format_ == "jsonl":
                assert json.loads(written.splitlines()[0])["trials"] == TRIALS
            elif format_ == "json":
                assert json.loads(written)["results"][0]["sampled"]
            else:
                assert "a simulation of 100,000 trials" in (written if format_ == "plain" else written.split("\n")[0])
        assert all("a simulation of" in chart.caption for chart in charts_of(results, view))
    assert "a simulation of" in results_html(results)
    assert preview(results[0].distribution).startswith("simulated, 100,000 trials")


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (CASES["roll"], "50.00% ± 0.31%"),
        (CASES["roll"], "0.0010% (0.0002% to 0.0057%)"),
        (CASES["roll"], "mean 2.0000 ± 0.0044"),
        (CASES["never"], "true  under 3 in 100,000"),
        (CASES["constant"], "over 99,997 in 100,000"),
        (CASES["texts"], "100,000 trials (1,000 kept)"),
        (CASES["mixed"], "under 3 in 100,000"),
        (CASES["chance"], "50.00% ± 0.31%"),
        (CASES["means"], "(1.50 ± 0.50, 0.0 ± 1.0)"),
        (beside(figure(chance(0, TRIALS))), "under 3 in 100,000"),
    ],
)
def test_figures_have_their_intervals(results, expected):
    assert expected in text(results, fractions=True)


def test_digits_stop_at_the_second_of_the_error():
    assert interval_text(123_456, 120_000, 126_912) == "123500 ± 3500"
    assert interval_text(Fraction(10**400), 9 * 10**399, 11 * 10**399) == "1e400 ± 1e399"


def test_data_files_have_the_ends():
    row = next(csv.DictReader(text(CASES["roll"], "csv").splitlines()))
    assert float(row["probability_low"]) < 0.25 < float(row["probability_high"]) < 0.253
    (result,) = json.loads(text(CASES["roll"], "json"))["results"]
    assert result["mean_low"] < 2 < result["mean_high"]
    assert result["outcomes"][0]["probability_low"] == float(row["probability_low"])
    cell = next(csv.DictReader(text(CASES["swept chances"], "csv", "grid").splitlines()))
    assert float(cell["b=1_low"]) < float(cell["b=1"]) < float(cell["b=1_high"])


@pytest.mark.parametrize("case", ["roll", "never", "chance", "swept chances", "swept rolls"])
@pytest.mark.parametrize("view", ["exactly", "at-least", "summary"])
def test_each_point_of_a_chart_lies_in_its_interval(case, view):
    for series in charts_of(CASES[case], view)[0].series:
        for (x, y), (place, low, high) in zip(series.points, series.intervals, strict=True):
            assert x == place
            assert low <= y <= high


def test_a_chance_and_a_mean_share_no_axis():
    results = diceql.run("P(d6 > 2); mean(d6); P(d6 > 4)", precision="sample", trials=1000)
    assert [(chart.y_label, len(chart.series[0].points)) for chart in charts_of(results)] == [
        ("chance", 2),
        ("value", 1),
    ]


def test_pictures_draw_the_intervals(tmp_path):
    assert "<title>95% interval</title>" in results_html(CASES["roll"])
    save_plot(CASES["roll"], tmp_path / "chart.svg")
    assert "LineCollection" in (tmp_path / "chart.svg").read_text(encoding="utf-8")


def test_a_fit_says_that_its_target_is_simulated():
    fits = diceql.fit(ROLL, "d2", top=1)
    for format_ in FORMATS:
        written = "".join(fits_text(fits, Options(format_)))
        assert "sampled" in written or "simulation" in written


def test_a_fit_does_not_follow_the_noise_of_the_trials():
    assert diceql.fit(diceql.evaluate("3d6", precision="sample"), "d4, d6", top=1)[0].source == "3d6"


def test_progress_shows_the_trials_and_the_mean_so_far():
    meter = Meter()
    meter.update(Progress(1, 5, 900, 20_000, (0.41, 0.43)))
    assert "20,000 trials, mean 0.420 +/- 0.01" in meter.line(1)

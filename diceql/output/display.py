"""How results show themselves in a notebook: as HTML, with a chart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape

from diceql.output.charts.series import charts_of
from diceql.output.charts.svg import chart_svg
from diceql.output.content.grouping import groups_of, single_values
from diceql.output.content.subjects import Labelled
from diceql.output.options import Options
from diceql.output.render import notes_of
from diceql.output.tables.report import sections_of
from diceql.output.tables.sections import Section


def results_html(results: Sequence[Labelled]) -> str:
    parts = []
    for group in groups_of(results):
        values = single_values(group)
        charted = any(len(result.distribution) for result in group) and not (values and len(group) == 1)
        for chart in charts_of(group) if charted else ():
            parts.append(chart_svg(chart))
            parts += [_paragraph(chart.caption, "small")] if chart.caption else []
        for section in sections_of(group, Options(view="summary")):
            # The chart's title and caption have already said these.
            remarks = [remark for remark in section.remarks if not (charted and "not exact" in remark)]
            parts += _html(section._replace(title="" if charted and not values else section.title, remarks=remarks))
    parts += [_paragraph(f"note: {note}", "small") for note in notes_of(results)]
    # These classes stop a notebook from typesetting labels that hold dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _paragraph(text: str, tag: str) -> str:
    return f"<p><{tag}>{escape(text)}</{tag}></p>"


def _html(section: Section) -> Iterator[str]:
    if section.title:
        yield _paragraph(section.title, "strong")
    if section.facts:
        yield _paragraph(", ".join(section.facts), "span")
    if section.columns:
        yield "<table><tr>" + "".join(f"<th>{escape(column.header)}</th>" for column in section.columns) + "</tr>"
        for cells in zip(*(column.cells for column in section.columns), strict=True):
            yield "<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in cells) + "</tr>"
        yield "</table>"
    for remark in section.remarks:
        yield _paragraph(remark, "small")

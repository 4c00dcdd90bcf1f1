"""Results as the sections that the table and Markdown formats lay out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from diceql.output.content.grids import grid_values
from diceql.output.content.grouping import Group, all_pairs, by_field, by_name, full_labels, groups_of, single_values
from diceql.output.content.intervals import SIMULATION
from diceql.output.content.subjects import Labelled
from diceql.output.options import Options
from diceql.output.tables.chances import comparison_sections, distribution_sections, grid_section
from diceql.output.tables.sections import Section
from diceql.output.tables.values import value_sections


def sections_of(results: Sequence[Labelled], options: Options) -> Iterator[Section]:
    groups = groups_of(by_name(results))
    for group in groups:
        sections = _sections(group, options, alone=len(groups) == 1)
        yield from _announced(list(sections)) if any(each.distribution.sampled for each in group) else sections


def _announced(sections: list[Section]) -> Iterator[Section]:
    """A simulation says that it is one before its figures, where other results remark on themselves after."""
    lines = dict.fromkeys(remark for section in sections for remark in section.remarks if SIMULATION in remark)
    yield from (Section(facts=[line]) for line in lines)
    for section in sections:
        yield section._replace(remarks=[remark for remark in section.remarks if remark not in lines])


def _sections(group: Group, options: Options, alone: bool) -> Iterator[Section]:
    if options.view == "grid" and (values := grid_values(group)):
        group = values
    if single_values(group):
        yield from value_sections(by_field(group, alone), options, alone)
    elif options.view == "grid" and all_pairs(group):
        yield from (grid_section(*each, options) for each in zip(group, full_labels(group), strict=True))
    elif len(group) == 1:
        yield from distribution_sections(group[0], options)
    else:
        yield from comparison_sections(group, options)

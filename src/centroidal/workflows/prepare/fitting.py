"""From the chosen columns to their features: scales, flags, vectors and places."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import joined, phrase
from centroidal.tables.numbers import Spelling
from centroidal.tables.workspace import Workspace
from centroidal.workflows.prepare.coordinates import (
    find_places,
    in_degrees_only,
    on_one_scale,
)
from centroidal.workflows.prepare.features import (
    Feature,
    Scaling,
    fit_feature,
    fit_flag,
    in_order,
    mean_of,
    median_of,
)
from centroidal.workflows.prepare.globe import Globe, fit_globe
from centroidal.workflows.prepare.records import Column, count_filled
from centroidal.workflows.prepare.rows import PreparedRows
from centroidal.workflows.prepare.vectors import fit_vectors

_SCALING = {"none": phrase("not scaled"), "minmax": phrase("scaled to its range")}
_TOGETHER = phrase("a coordinate, standardised together with its pair")
IN_KM = phrase("a coordinate, distances are in km")


class Candidate(NamedTuple):
    """A column that is used: one array of values, or one for each of its levels or entries."""

    column: Column
    values: list[Array]
    of_text: Sequence[Feature] = ()  # its levels, or its scale
    codes: tuple[float, ...] = ()
    spelling: Spelling = Spelling()


def fit_all(
    candidates: Sequence[Candidate],
    dropped: Array,
    rules: Scaling,
    flags_are_categories: bool,
    space: Workspace,
) -> tuple[list[Column], PreparedRows]:
    """The records of the columns, and a feature for each of their arrays of values."""
    values = [array for candidate in candidates for array in candidate.values]
    owners = [candidate for candidate in candidates for _ in candidate.values]
    places = []
    if rules.scale == "auto" and rules.centered:
        headings = [c.column.name if c.column.reason == "numeric" else "" for c in owners]
        places = find_places(headings, values)
    mapped, plain = {i for place in places for i in place[:2]}, rules._replace(scale="standard")
    columns: dict[int, Column] = {}  # by the index of the first feature
    features: list[Feature] = []
    for candidate in candidates:
        if candidate.column.reason == "text":
            # Left at 0 and 1, two levels are as far apart as two standardised values typically are.
            columns[len(features)] = candidate.column
            features += candidate.of_text
        elif (column := candidate.column).reason == "vectors":
            alone = len(candidates) == 1
            entries, detail = fit_vectors(column.name, candidate.values, rules, alone, space)
            columns[len(features)] = replace(column, detail=detail)
            features += entries
        else:
            own = plain if len(features) in mapped else rules
            as_flag = flags_are_categories and len(features) not in mapped
            columns[len(features)], feature = _fit_numeric(candidate, dropped, own, as_flag, space)
            features.append(feature)

    globes, alone = list[Globe](), len(features) == 2
    for north, east, in_degrees in places:
        if in_degrees:
            globes.append(globe := fit_globe(north, east, values, alone, rules.fenced, space))
            mean, median = globe.typical_longitudes(values[east], space)
            columns[east] = replace(columns[east], mean=mean, median=median)
            if rules.missing != "zero":
                features[east] = replace(features[east], fill=median)
            pair = in_degrees_only(features[north], features[east], rules.fenced)
        else:
            pair = on_one_scale(features[north], features[east], alone)
        features[north], features[east] = pair
        unit = IN_KM if in_degrees else phrase("a coordinate, not scaled")
        for index in (north, east):
            columns[index] = replace(columns[index], detail=unit if alone else _TOGETHER)
    rows = PreparedRows(tuple(features), tuple(globes), tuple(values), rules.missing, space)
    return list(columns.values()), rows


def _fit_numeric(
    candidate: Candidate, dropped: Array, rules: Scaling, as_flag: bool, space: Workspace
) -> tuple[Column, Feature]:
    column, (values,) = candidate.column, candidate.values
    ordered = in_order(values, space)
    # Were a code's many cells to count, the few true values would lie far enough out to split.
    counts_gaps = len(ordered) < len(values) and not candidate.codes
    n_filled = count_filled(values, dropped) if counts_gaps else 0
    column = replace(column, mean=mean_of(ordered), median=median_of(ordered))
    if candidate.of_text:  # A scale's steps are even, and none of them is extreme.
        plain = "standard" if rules.scale in ("auto", "log") else rules.scale
        rules = rules._replace(scale=plain, fenced=False)
    if as_flag and (feature := fit_flag(column.name, ordered, rules)):
        detail = phrase("two values, taken as a category")
    else:
        if rules.missing == "drop" and dropped.any():
            ordered = space.select(values, space.map(np.logical_not, dropped))
            ordered.sort()
        feature = fit_feature(column.name, ordered, n_filled, rules, space)
        usual = phrase("standardised") if rules.centered else phrase("scaled, not centred")
        detail = _SCALING.get(rules.scale, usual)
        if feature.log_unit:
            detail = phrase("log, then {scaled}", scaled=detail)
    for scale in candidate.of_text:
        feature = replace(feature, answers=scale.answers, is_numbered=scale.is_numbered)
        detail = joined(", ", [column.detail, detail])
    decimal, unit = candidate.spelling
    feature = replace(feature, codes=candidate.codes, decimal=decimal, unit=unit)
    return replace(column, detail=detail), feature

"""A column of vectors is one measurement. Its entries get no log, no fences and one scale."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.tables.notes import excerpt
from centroidal.tables.table import Table, TableError
from centroidal.tables.vector_columns import UnequalVectors, read_vectors, stores_vectors
from centroidal.tables.workspace import Workspace
from centroidal.workflows.prepare.features import Feature, Scaling, fit_feature, in_order
from centroidal.workflows.prepare.roles import Skip


def find_vectors(table: Table, column: int, requested: bool) -> Array | Skip | None:
    """The entries, or why they are of no use. Text is tried as vectors only if `requested`."""
    if not (requested or stores_vectors(table, column)):
        return None
    try:
        entries = read_vectors(table, column)
    except UnequalVectors as error:
        if requested:
            raise
        return Skip("lists", error.args[0])
    if entries is not None and not any(np.fmin.reduce(x) < np.fmax.reduce(x) for x in entries):
        return Skip("constant")
    return entries


def fit_vectors(
    name: str, entries: Sequence[Array], rules: Scaling, alone: bool, space: Workspace
) -> tuple[list[Feature], str]:
    """Their features, and what was done. Among other columns they count as much as one."""
    is_scaled = not alone and rules.scale != "none"
    each = rules._replace(scale="standard" if is_scaled else "none", fenced=False)
    features, spreads = [], []
    for values in entries:
        ordered = in_order(values, space)
        features.append(fit_feature(name, ordered, 0, each, space))
        spreads.append(features[-1].scale if ordered[0] < ordered[-1] else 0.0)
    scale = math.hypot(*spreads) if is_scaled else 1.0
    done = phrase("scaled together to count as one column") if is_scaled else phrase("not scaled")
    features = [replace(feature, entry=i, scale=scale) for i, feature in enumerate(features)]
    return features, phrase("vectors of length {n:,}, {done}", n=len(entries), done=done)


def vectors_like(features: Sequence[Feature], table: Table, column: int) -> Array:
    """The entries of a new table, for a model with these `features`."""
    entries = read_vectors(table, column)
    if entries is None and not table.first_cells(column, 1):
        return np.broadcast_to(np.nan, (len(features), table.n_rows))
    if entries is None or len(entries) != len(features):
        found = "no vectors" if entries is None else f"vectors of length {len(entries)}"
        raise TableError(
            f"column {excerpt(features[0].column)} holds {found}; "
            f"the model needs vectors of length {len(features)}"
        )
    return entries
